_base_ = "../mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40.py"

# The CPU stand-in for fine-tuning on damaged shapes: a short run on from the clean classifier.
load_from = "work_dirs/mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40"
train_dataloader = dict(dataset=dict(per_class=40))
train_cfg = dict(max_epochs=1)
optim_wrapper = dict(optimizer=dict(lr=1e-4))
val_cfg = val_dataloader = val_evaluator = None
