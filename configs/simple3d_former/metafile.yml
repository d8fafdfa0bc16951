# `Results` are measured with this code. `Paper figures` are the authors' own.
Collections:
- Name: Simple3D-Former
  Metadata:
    Architecture:
    - Vision Transformer
  Paper:
    Title: Can We Solve 3D Vision Tasks Starting from A 2D Vision Transformer?
    Authors: Yi Wang, Zhiwen Fan, Tianlong Chen, Hehe Fan, Zhangyang Wang
    URL: https://arxiv.org/abs/2209.07026
    BibTeX: |
      @article{wang2022simple3d,
        title   = {Can We Solve {3D} Vision Tasks Starting from A {2D} Vision Transformer?},
        author  = {Wang, Yi and Fan, Zhiwen and Chen, Tianlong and Fan, Hehe and Wang, Zhangyang},
        journal = {arXiv preprint arXiv:2209.07026},
        year    = {2022}
      }
  README: configs/simple3d_former/README.md
Models:
- Name: simple3d_deit-base-group-scratch_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-scratch_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 4): 86.5
- Name: simple3d_deit-base-group-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t16-teacher_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 84.9
- Name: simple3d_deit-base-group-t9-teacher_1xb32-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t9-teacher_1xb32-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 86.8
- Name: simple3d_deit-base-group-t9_1xb32-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t9_1xb32-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 87.6
- Name: simple3d_deit-base-group-teacher_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-teacher_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 4): 87.6
- Name: simple3d_deit-base-group-weights_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-weights_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 4): 86.6
- Name: simple3d_deit-base-naive-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t16-teacher_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 79.8
- Name: simple3d_deit-base-naive-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t16_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 83.1
- Name: simple3d_deit-base-naive-t9-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t9-teacher_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 85.5
- Name: simple3d_deit-base-naive-t9_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t9_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 85.5
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-25pct.py
  Paper figures:
    Instance mIoU (Table 5): 83.3
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-50pct.py
  Paper figures:
    Instance mIoU (Table 5): 84.1
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 5): 84.6
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-25pct.py
  Paper figures:
    Instance mIoU (Table 5): 83.1
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-50pct.py
  Paper figures:
    Instance mIoU (Table 5): 84.0
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 5): 85.4
- Name: simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-25pct.py
  Paper figures:
    Instance mIoU (Table 5): 83.6
- Name: simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-50pct.py
  Paper figures:
    Instance mIoU (Table 5): 84.5
- Name: simple3d_deit-base-point-td1_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-td1_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 9): 84.9
- Name: simple3d_deit-base-projection-axisx_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-axisx_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 8): 83.2
- Name: simple3d_deit-base-projection-axisz_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-axisz_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 8): 84.3
- Name: simple3d_deit-base-projection-t16-axisx_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-axisx_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 8): 84.5
- Name: simple3d_deit-base-projection-t16-axisy_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-axisy_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 8): 81.9
- Name: simple3d_deit-base-projection-t16-scratch_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-scratch_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 4): 82.8
- Name: simple3d_deit-base-projection-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-teacher_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 4): 84.3
    Accuracy (Table 6): 82.3
- Name: simple3d_deit-base-projection-t16-weights_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-weights_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 4): 83.5
- Name: simple3d_deit-base-projection-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 4): 84.5
    Accuracy (Table 6): 83.6
    Accuracy (Table 8): 83.6
- Name: simple3d_deit-base-projection-t9-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t9-teacher_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 82.8
- Name: simple3d_deit-base-projection-t9_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t9_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 83.5
- Name: simple3d_deit-small-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-group_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 7): 86.7
- Name: simple3d_deit-small-point-td1_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-point-td1_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 9): 85.1
- Name: simple3d_deit-small-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-point_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 9): 84.7
- Name: simple3d_deit-tiny-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-group_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Accuracy (Table 7): 84.5
- Name: simple3d_deit-tiny-point-td0_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-point-td0_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 9): 84.7
- Name: simple3d_deit-tiny-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-point_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Instance mIoU (Table 9): 84.7
- Name: simple3d_deit-tiny-group-both_1xb32-coslr-2e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-both_1xb32-coslr-2e_modelnet10.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet10 voxels
    Metrics:
      Accuracy: 73.7
- Name: simple3d_deit-tiny-group-scratch_1xb32-coslr-2e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-scratch_1xb32-coslr-2e_modelnet10.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet10 voxels
    Metrics:
      Accuracy: 72.9
- Name: simple3d_deit-tiny-group-teacher_1xb32-coslr-2e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-teacher_1xb32-coslr-2e_modelnet10.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet10 voxels
    Metrics:
      Accuracy: 73.2
- Name: simple3d_deit-tiny-group-weights_1xb32-coslr-2e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-weights_1xb32-coslr-2e_modelnet10.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet10 voxels
    Metrics:
      Accuracy: 74.8
- Name: simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet40.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, voxelised from 1,024 points
    Metrics:
      Accuracy: 85.6
- Name: simple3d_deit-tiny-group_1xb32-coslr-28e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group_1xb32-coslr-28e_modelnet10.py
- Name: simple3d_deit-tiny-point_1xb32-coslr-30e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-point_1xb32-coslr-30e_modelnet40.py
  Results:
  - Task: 3D Classification
    Dataset: ModelNet40, 1,024 points
    Metrics:
      Accuracy: 90.0
- Name: simple3d_deit-tiny-point_1xb8-coslr-60e_shapenetpart-car
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-point_1xb8-coslr-60e_shapenetpart-car.py
  Results:
  - Task: 3D Part Segmentation
    Dataset: ShapeNetPart, 30 test cars
    Metrics:
      Instance mIoU: 72.7
- Name: 3detr_base_1xb8-coslr-1080e_sunrgbd
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/3detr_base_1xb8-coslr-1080e_sunrgbd.py
  Paper figures:
    AP25: 58.0
    AP50: 30.3
- Name: simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/simple3d_deit-base-detr_1xb8-coslr-1080e_sunrgbd.py
  Paper figures:
    AP25: 57.6
    AP50: 32.0
- Name: simple3d_deit-base-detr_1xb8-coslr-90e_sunrgbd
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/simple3d_deit-base-detr_1xb8-coslr-90e_sunrgbd.py
- Name: simple3d_deit-base-point_1xb8-steplr-100e_s3dis
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/simple3d_deit-base-point_1xb8-steplr-100e_s3dis.py
  Paper figures:
    Mean class accuracy (Table 2): 72.5
    mIoU (Table 2): 67.0
- Name: simple3d_deit-tiny-detr_1xb4-coslr-300e_sunrgbd-overfit
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/simple3d_deit-tiny-detr_1xb4-coslr-300e_sunrgbd-overfit.py
  Results:
  - Task: 3D Object Detection
    Dataset: SUN RGB-D, the 16 scenes trained on (an overfitting check)
    Metrics:
      AP25: 100.0
      AP50: 97.3
- Name: simple3d_deit-tiny-point_1xb8-coslr-20e_s3dis
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/scenes/simple3d_deit-tiny-point_1xb8-coslr-20e_s3dis.py
  Results:
  - Task: 3D Semantic Segmentation
    Dataset: S3DIS, a split within Area 6
    Metrics:
      mIoU: 65.4
- Name: simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py
  Paper figures:
    Accuracy (Table 6): 85.0
- Name: simple3d_deit-base-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-group_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Mean class accuracy (Table 1): 84.0
    Accuracy (Table 1): 88.0
    Accuracy (Table 4): 88.0
    Accuracy (Table 7): 88.0
- Name: simple3d_deit-base-naive_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-naive_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Mean class accuracy (Table 1): 82.8
    Accuracy (Table 1): 86.5
- Name: simple3d_deit-base-point_1xb64-steplr-200e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-200e_modelnet40.py
  Paper figures:
    Mean class accuracy (Table 1): 89.3
    Accuracy (Table 1): 92.0
- Name: simple3d_deit-base-point_1xb64-steplr-200e_scanobjectnn-pb-t50-rs
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-200e_scanobjectnn-pb-t50-rs.py
  Paper figures:
    Accuracy (Table 1): 83.1
- Name: simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart.py
  Paper figures:
    Class mIoU (Table 2): 83.3
    Instance mIoU (Table 2): 86.0
    Instance mIoU (Table 5): 85.7
    Instance mIoU (Table 9): 85.7
- Name: simple3d_deit-base-projection_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-projection_1xb64-steplr-100e_modelnet40.py
  Paper figures:
    Mean class accuracy (Table 1): 82.4
    Accuracy (Table 1): 85.9
    Accuracy (Table 8): 82.1
