#!/usr/bin/env bash
# Test under Slurm.
set -euo pipefail
if [ $# -lt 4 ]; then
  echo "usage: $0 PARTITION JOB_NAME CONFIG CHECKPOINT [test.py arguments]" >&2
  exit 2
fi
exec "$(dirname "$0")/launch/srun.sh" "$1" "$2" test "${@:3}"
