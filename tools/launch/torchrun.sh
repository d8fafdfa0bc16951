#!/usr/bin/env bash
# usage: torchrun.sh N COMMAND [arguments]
set -euo pipefail
exec "${PYTHON:-python}" -m mv3dmae.torchrun \
  --nnodes="${NNODES:-1}" \
  --node-rank="${NODE_RANK:-0}" \
  --master-addr="${MASTER_ADDR:-127.0.0.1}" \
  --master-port="${PORT:-29500}" \
  --nproc-per-node="$1" \
  -m mv3dmae "${@:2}" --launcher pytorch
