#!/usr/bin/env bash
# Run both pre-training stages, fine-tuning and the test on generated shapes, with N processes.
set -euo pipefail
if [ $# -lt 1 ]; then
  echo "usage: $0 N [WORK_DIR]" >&2
  exit 2
fi
tools=$(dirname "$0")
work=${2:-work_dirs/smoke/$(date +%Y%m%d_%H%M%S)}
previous=none
for stage in demo_mv-swin demo_mv3dmae demo_finetune; do
  "$tools/dist_train.sh" "$stage" "$1" --work-dir "$work/$stage" --load-from "$previous" \
    --cfg-options train_cfg.max_epochs=1 train_cfg.val_begin=1 train_dataloader.dataset.per_class=16
  previous=$work/$stage
done
"$tools/dist_test.sh" demo_finetune "$previous" "$1" --work-dir "$previous"
echo "The smoke run passed: $previous/result_test.json"
