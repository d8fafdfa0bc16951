_base_ = "own_rooms_rgb.py"

model = dict(tokenizer=dict(in_channels=6))

load = [dict(_base_.load[0], use_dim=3, use_color=False), _base_.load[1]]
train_dataloader = dict(
    dataset=dict(colours=False, pipeline=[*load, _base_.block, *_base_.augment, _base_.pack])
)
val_dataloader = test_dataloader = dict(dataset=dict(colours=False, pipeline=[*load, _base_.pack]))
