_base_ = "mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55.py"

# The paper's second stage for a CPU. Only sizes differ.
shapes = dict(_delete_=True, type="ModelNet", data_root="data/modelnet40")
sample = dict(type="SamplePoints", num_points=1024)
augment = _base_.train_pipeline[1:]
loader = dict(batch_size=8, num_workers=0)
train_dataloader = dict(**loader, dataset=dict(**shapes, fraction=0.2, pipeline=[sample, *augment]))
val_dataloader = dict(**loader, dataset=dict(**shapes, split="val", per_class=1, pipeline=[sample]))
test_dataloader = dict(**loader, dataset=dict(**shapes, split="test", pipeline=[sample]))
val_cfg = test_cfg = dict(linear_svm=None)

load_from = "work_dirs/mv-swin_base-112px_1xb16-coslr-1e_modelnet40"
model = dict(tokenizer=dict(renderer=dict(image_size=112)), point_decoder=dict(num_points=1024))
auto_scale_lr = dict(base_batch_size=8)
train_cfg = dict(max_epochs=1)
