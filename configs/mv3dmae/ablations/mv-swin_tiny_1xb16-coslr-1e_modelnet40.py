_base_ = "../mv-swin_tiny_1xb16-coslr-4e_modelnet40.py"

# One short, equal budget for the comparisons on a CPU.
train_dataloader = dict(dataset=dict(per_class=150))
train_cfg = dict(max_epochs=1)
val_cfg = val_dataloader = val_evaluator = None
