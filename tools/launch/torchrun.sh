#!/usr/bin/env bash
# usage: torchrun.sh N COMMAND [arguments]
set -euo pipefail
# After SIGTERM, torchrun would allow only 30 seconds to finish the step and save.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-300}
exec "${PYTHON:-python}" -m torch.distributed.run \
  --nnodes="${NNODES:-1}" \
  --node-rank="${NODE_RANK:-0}" \
  --master-addr="${MASTER_ADDR:-127.0.0.1}" \
  --master-port="${PORT:-29500}" \
  --nproc-per-node="$1" \
  -m mv3dmae "${@:2}" --launcher pytorch
