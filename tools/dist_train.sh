#!/usr/bin/env bash
# Train with N processes on this node: one for each GPU, or CPU ranks where there is no GPU.
set -euo pipefail
if [ $# -lt 2 ]; then
  echo "usage: $0 CONFIG N [train.py arguments]" >&2
  exit 2
fi
exec "$(dirname "$0")/launch/torchrun.sh" "$2" train "$1" "${@:3}"
