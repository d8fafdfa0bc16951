# Each config adds its optimiser, its steps and its length.
optim_wrapper = dict(constructor="LayerDecayConstructor")
auto_scale_lr = dict(base_batch_size=64)

train_cfg = dict(type="TrainLoop")
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
val_evaluator = dict(type="Accuracy")
test_evaluator = dict(type="Accuracy")
