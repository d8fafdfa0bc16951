_base_ = "mv3dmae_vit-base-p16_svm_modelnet40.py"

load_from = "work_dirs/mv3dmae_vit-base-p16-112px_1xb8-coslr-1e_modelnet40"
model = dict(tokenizer=dict(renderer=dict(image_size=112)))
sample = dict(type="SamplePoints", num_points=1024)
test_dataloader = dict(batch_size=4, num_workers=0, dataset=dict(pipeline=[sample]))
