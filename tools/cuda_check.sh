#!/usr/bin/env bash
# Run the CUDA tests and benchmarks with no network: random weights and generated shapes.
# Usage: tools/cuda_check.sh [OUT_DIR]
set -uo pipefail
out=$(realpath -m "${1:-work_dirs/cuda_check}")
python=${PYTHON:-python}
cd "$(dirname "$0")/.." && mkdir -p "$out" || exit
export HF_HUB_OFFLINE=1 PYTHONPATH=$PWD${PYTHONPATH:+:$PYTHONPATH}
"$python" -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "No GPU.")' || exit

# The limits add up to under eight minutes. Rows that finish in time are in benchmark.json.
status=0
timeout 130 "$python" -m pytest -q tests/test_cuda.py 2>&1 | tee "$out/tests.log" || status=1
timeout 330 "$python" tools/benchmark.py pretraining chamfer farthest-points depth-8192 \
  back-projection classifier fast points-base --json "$out/benchmark.json" 2>&1 |
  tee "$out/benchmark.log" || status=1
exit $status
