# Each config adds its optimiser, its steps and its length.
optim_wrapper = dict(constructor="LayerDecayConstructor")
auto_scale_lr = dict(base_batch_size=64)

val_cfg = dict()
test_cfg = dict()
val_evaluator = dict(type="Accuracy")
test_evaluator = dict(type="Accuracy")
