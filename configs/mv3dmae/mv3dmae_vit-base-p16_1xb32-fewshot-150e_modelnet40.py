_base_ = "mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py"

# For `mv3dmae few-shot`, which narrows the data to each episode. 5-way 10-shot has only 150
# steps, as in Point-MAE. So the head is standardised and learns faster than the trunk.
train_dataloader = dict(batch_size=32)
train_cfg = dict(max_epochs=150)
activation_checkpointing = True
