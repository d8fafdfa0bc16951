#!/usr/bin/env bash
# Train under Slurm. Add --resume so that a pre-empted job continues when it is run again.
set -euo pipefail
if [ $# -lt 4 ]; then
  echo "usage: $0 PARTITION JOB_NAME CONFIG WORK_DIR [train.py arguments]" >&2
  exit 2
fi
exec "$(dirname "$0")/launch/srun.sh" "$1" "$2" train "$3" --work-dir "$4" "${@:5}"
