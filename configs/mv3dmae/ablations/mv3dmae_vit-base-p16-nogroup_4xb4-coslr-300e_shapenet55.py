_base_ = "../mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55.py"

model = dict(tokenizer=dict(group_attention=False))
