#!/usr/bin/env bash
# usage: srun.sh PARTITION JOB_NAME COMMAND [arguments]
set -euo pipefail
gpus=${GPUS:-4}
gpus_per_node=${GPUS_PER_NODE:-$((gpus < 4 ? gpus : 4))}
read -ra extra <<<"${SRUN_ARGS:-}"
export MASTER_PORT=${PORT:-29500}
exec srun --partition="$1" --job-name="$2" \
  --gres="gpu:$gpus_per_node" \
  --ntasks="$gpus" \
  --ntasks-per-node="$gpus_per_node" \
  --cpus-per-task="${CPUS_PER_TASK:-5}" \
  --kill-on-bad-exit=1 \
  ${extra[@]+"${extra[@]}"} \
  "${PYTHON:-python}" -u -m mv3dmae "${@:3}" --launcher slurm
