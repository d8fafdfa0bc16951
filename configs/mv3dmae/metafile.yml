# `Results` are measured with this code. `Paper figures` are the authors' own.
Collections:
- Name: MV3D-MAE
  Metadata:
    Architecture:
    - Vision Transformer
  Paper:
    Title: MV3D-MAE
  README: configs/mv3dmae/README.md
Models:
- Name: mv-swin_base_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv-swin_base_4xb4-coslr-300e_shapenet55.py
- Name: mv-swin_tiny_1xb16-coslr-4e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv-swin_tiny_1xb16-coslr-4e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb4-ft-30e_shapenetpart-car
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb4-ft-30e_shapenetpart-car.py
- Name: mv3dmae_deit-tiny-p16_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_svm_modelnet40.py
- Name: mv3dmae_dinov2-small-p14_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_dinov2-small-p14_svm_modelnet40.py
- Name: mv3dmae_vit-base-p16_1xb32-fewshot-150e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_1xb32-fewshot-150e_modelnet40.py
- Name: mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16_4xb4-ft-300e_shapenetpart
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb4-ft-300e_shapenetpart.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet10
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet10.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-only
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-only.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-pb-t50-rs
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-pb-t50-rs.py
- Name: mv3dmae_vit-base-p16_svm_modelnet10
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_modelnet10.py
- Name: mv3dmae_vit-base-p16_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_modelnet40.py
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg.py
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-obj-only
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-obj-only.py
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-pb-t50-rs
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-pb-t50-rs.py
- Name: mv-swin_base-noattn_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_base-noattn_4xb4-coslr-300e_shapenet55.py
- Name: mv-swin_base-selfattn_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_base-selfattn_4xb4-coslr-300e_shapenet55.py
- Name: mv-swin_tiny-noattn_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny-noattn_1xb16-coslr-1e_modelnet40.py
- Name: mv-swin_tiny-selfattn_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny-selfattn_1xb16-coslr-1e_modelnet40.py
- Name: mv-swin_tiny_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny_1xb16-coslr-1e_modelnet40.py
- Name: mv3dmae_vit-base-p16-lambda0_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda0_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda0_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda0_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16-lambda100_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda100_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda100_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda100_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16-lambda50_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda50_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda50_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda50_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16-noadded_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-noadded_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-noadded_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-noadded_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16-nogroup_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-nogroup_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-nogroup_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-nogroup_4xb8-ft-300e_modelnet40.py
- Name: mv3dmae_vit-base-p16-scratch_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-scratch_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-scratch_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-scratch_4xb8-ft-300e_modelnet40.py
- Name: pointnet-ae_base_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/pointnet-ae_base_4xb4-coslr-300e_shapenet55.py
- Name: pointnet-ae_tiny_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/pointnet-ae_tiny_1xb16-coslr-1e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-crop
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-crop.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing2
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing2.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing5
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing5.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing7
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing7.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing9
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing9.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-crop
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-crop.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing2
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing2.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing5
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing5.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing7
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing7.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing9
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-missing9.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_pcn
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_pcn.py
