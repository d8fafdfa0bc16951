# `Results` are measured with this code. `Paper figures` are the authors' own.
Collections:
- Name: MV3D-MAE
  Metadata:
    Architecture:
    - Vision Transformer
  Paper:
    Title: 'MV3D-MAE: 2D Pre-trained MAEs Are Effective 3D Representation Learners'
    Authors: Anonymous
    URL: https://openreview.net/forum?id=hcVd3zpVvg
    BibTeX: |
      @misc{mv3dmae,
        title  = {{MV3D-MAE}: {2D} Pre-trained {MAEs} are Effective {3D} Representation Learners},
        author = {Anonymous},
        url    = {https://openreview.net/forum?id=hcVd3zpVvg}
      }
  README: configs/mv3dmae/README.md
Models:
- Name: mv-swin_base-noattn_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_base-noattn_4xb4-coslr-300e_shapenet55.py
  Paper figures:
    Chamfer x 1e4: 4.8
- Name: mv-swin_base-selfattn_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_base-selfattn_4xb4-coslr-300e_shapenet55.py
  Paper figures:
    Chamfer x 1e4: 4.6
- Name: mv-swin_tiny-noattn_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny-noattn_1xb16-coslr-1e_modelnet40.py
  Results:
  - Task: 3D Reconstruction
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Chamfer: 0.0161
- Name: mv-swin_tiny-selfattn_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny-selfattn_1xb16-coslr-1e_modelnet40.py
  Results:
  - Task: 3D Reconstruction
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Chamfer: 0.0161
- Name: mv-swin_tiny_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv-swin_tiny_1xb16-coslr-1e_modelnet40.py
  Results:
  - Task: 3D Reconstruction
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Chamfer: 0.0159
- Name: mv3dmae_vit-base-p16-lambda0_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda0_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda0_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda0_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 91.4
- Name: mv3dmae_vit-base-p16-lambda100_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda100_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda100_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda100_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 92.2
- Name: mv3dmae_vit-base-p16-lambda50_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda50_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-lambda50_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-lambda50_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 93.1
- Name: mv3dmae_vit-base-p16-noadded_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-noadded_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-noadded_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-noadded_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 93.0
- Name: mv3dmae_vit-base-p16-nogroup_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-nogroup_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-nogroup_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-nogroup_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 93.5
- Name: mv3dmae_vit-base-p16-scratch_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-scratch_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16-scratch_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/mv3dmae_vit-base-p16-scratch_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 90.8
- Name: pointnet-ae_base_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/pointnet-ae_base_4xb4-coslr-300e_shapenet55.py
  Paper figures:
    Chamfer x 1e4: 2.8
- Name: pointnet-ae_tiny_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/ablations/pointnet-ae_tiny_1xb16-coslr-1e_modelnet40.py
  Results:
  - Task: 3D Reconstruction
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Chamfer: 0.0109
- Name: mv-swin_base_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv-swin_base_4xb4-coslr-300e_shapenet55.py
  Paper figures:
    Chamfer x 1e4: 3.3
- Name: mv-swin_tiny_1xb16-coslr-4e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv-swin_tiny_1xb16-coslr-4e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb16-coslr-2e_modelnet40.py
- Name: mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb16-ft-4e_modelnet40.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 90.4
      Mean class accuracy: 87.3
- Name: mv3dmae_deit-tiny-p16_1xb4-ft-30e_shapenetpart-car
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_1xb4-ft-30e_shapenetpart-car.py
  Results:
  - Task: 3D Part Segmentation
    Dataset: ShapeNetPart, 30 test cars
    Metrics:
      Instance mIoU: 73.7
- Name: mv3dmae_deit-tiny-p16_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_deit-tiny-p16_svm_modelnet40.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 87.8
- Name: mv3dmae_dinov2-small-p14_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_dinov2-small-p14_svm_modelnet40.py
- Name: mv3dmae_vit-base-p16_1xb32-fewshot-150e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_1xb32-fewshot-150e_modelnet40.py
  Paper figures:
    5-way 10-shot: 98.0
    5-way 20-shot: 98.1
    10-way 10-shot: 93.9
    10-way 20-shot: 96.2
- Name: mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb4-coslr-300e_shapenet55.py
- Name: mv3dmae_vit-base-p16_4xb4-ft-300e_shapenetpart
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb4-ft-300e_shapenetpart.py
  Paper figures:
    Instance mIoU: 86.24
    Class mIoU: 85.48
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet10
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet10.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40.py
  Paper figures:
    Accuracy: 94.1
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-bg.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-only
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-obj-only.py
  Paper figures:
    Accuracy: 89.85
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-pb-t50-rs
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_4xb8-ft-300e_scanobjectnn-pb-t50-rs.py
- Name: mv3dmae_vit-base-p16_svm_modelnet10
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_modelnet10.py
  Paper figures:
    Accuracy: 95.7
- Name: mv3dmae_vit-base-p16_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_modelnet40.py
  Paper figures:
    Accuracy: 93.8
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-obj-bg.py
  Paper figures:
    Accuracy: 88.0
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-obj-only
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-obj-only.py
- Name: mv3dmae_vit-base-p16_svm_scanobjectnn-pb-t50-rs
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16_svm_scanobjectnn-pb-t50-rs.py
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-crop
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-crop.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 73.4
      Generalised accuracy: 49.1
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing2
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing2.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 89.8
      Generalised accuracy: 90.0
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing5
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing5.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 87.4
      Generalised accuracy: 83.3
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing7
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing7.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 83.3
      Generalised accuracy: 50.5
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing9
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40-missing9.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 59.5
      Generalised accuracy: 11.3
- Name: mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_deit-tiny-p16_1xb16-adapt-1e_modelnet40.py
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-crop
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_modelnet40-crop.py
  Paper figures:
    Accuracy: 92.0
    Generalised accuracy: 67.3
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
  Paper figures:
    Accuracy: 89.6
    Generalised accuracy: 71
- Name: mv3dmae_vit-base-p16_4xb8-ft-300e_pcn
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/robustness/mv3dmae_vit-base-p16_4xb8-ft-300e_pcn.py
  Paper figures:
    Accuracy: 92.2
- Name: mv-swin_base-112px_1xb16-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv-swin_base-112px_1xb16-coslr-1e_modelnet40.py
- Name: mv3dmae_vit-base-p16-112px_1xb8-coslr-1e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16-112px_1xb8-coslr-1e_modelnet40.py
- Name: mv3dmae_vit-base-p16-112px_svm_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_vit-base-p16-112px_svm_modelnet40.py
- Name: mv3dmae_dinov2-small-p14_1xb32-ft-6e_modelnet40
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_dinov2-small-p14_1xb32-ft-6e_modelnet40.py
- Name: mv3dmae_dinov2-small-p14-points_1xb4-coslr-10e_shapenetpart
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_dinov2-small-p14-points_1xb4-coslr-10e_shapenetpart.py
- Name: mv3dmae_dinov2-small-p14-points_1xb2-coslr-10e_s3dis
  In Collection: MV3D-MAE
  Config: configs/mv3dmae/mv3dmae_dinov2-small-p14-points_1xb2-coslr-10e_s3dis.py
