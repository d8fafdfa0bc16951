#!/usr/bin/env bash
# Test with N processes on this node: one for each GPU, or CPU ranks where there is no GPU.
set -euo pipefail
if [ $# -lt 3 ]; then
  echo "usage: $0 CONFIG CHECKPOINT N [test.py arguments]" >&2
  exit 2
fi
exec "$(dirname "$0")/launch/torchrun.sh" "$3" test "$1" "$2" "${@:4}"
