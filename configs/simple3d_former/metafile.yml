# `Results` are measured with this code. `Paper figures` are the authors' own.
Collections:
- Name: Simple3D-Former
  Metadata:
    Architecture:
    - Vision Transformer
  Paper:
    Title: Simple3D-Former
  README: configs/simple3d_former/README.md
Models:
- Name: simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-group-t16_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-group_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-naive_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-naive_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-point_1xb64-steplr-200e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-200e_modelnet40.py
- Name: simple3d_deit-base-point_1xb64-steplr-200e_scanobjectnn-pb-t50-rs
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-200e_scanobjectnn-pb-t50-rs.py
- Name: simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-point_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-base-projection_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/simple3d_deit-base-projection_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-group-scratch_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-scratch_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-group-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t16-teacher_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-group-t9-teacher_1xb32-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t9-teacher_1xb32-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-group-t9_1xb32-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-t9_1xb32-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-group-teacher_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-teacher_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-group-weights_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-group-weights_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-naive-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t16-teacher_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-naive-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t16_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-naive-t9-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t9-teacher_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-naive-t9_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-naive-t9_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-25pct.py
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart-50pct.py
- Name: simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m0_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-25pct.py
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart-50pct.py
- Name: simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m32_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-25pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-25pct.py
- Name: simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-50pct
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-m64_1xb64-steplr-300e_shapenetpart-50pct.py
- Name: simple3d_deit-base-point-td1_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-point-td1_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-base-projection-axisx_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-axisx_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-projection-axisz_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-axisz_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-base-projection-t16-axisx_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-axisx_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t16-axisy_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-axisy_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t16-scratch_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-scratch_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t16-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-teacher_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t16-weights_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16-weights_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t16_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t16_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t9-teacher_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t9-teacher_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-base-projection-t9_1xb64-steplr-100e_shapenetv2
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-base-projection-t9_1xb64-steplr-100e_shapenetv2.py
- Name: simple3d_deit-small-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-group_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-small-point-td1_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-point-td1_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-small-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-small-point_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-tiny-group_1xb64-steplr-100e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-group_1xb64-steplr-100e_modelnet40.py
- Name: simple3d_deit-tiny-point-td0_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-point-td0_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-tiny-point_1xb64-steplr-300e_shapenetpart
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/ablations/simple3d_deit-tiny-point_1xb64-steplr-300e_shapenetpart.py
- Name: simple3d_deit-tiny-group-both_1xb32-coslr-3e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-both_1xb32-coslr-3e_modelnet10.py
- Name: simple3d_deit-tiny-group-scratch_1xb32-coslr-3e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-scratch_1xb32-coslr-3e_modelnet10.py
- Name: simple3d_deit-tiny-group-teacher_1xb32-coslr-3e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-teacher_1xb32-coslr-3e_modelnet10.py
- Name: simple3d_deit-tiny-group-weights_1xb32-coslr-3e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group-weights_1xb32-coslr-3e_modelnet10.py
- Name: simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet10
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet10.py
- Name: simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-group_1xb32-coslr-12e_modelnet40.py
- Name: simple3d_deit-tiny-point_1xb32-coslr-20e_modelnet40
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-point_1xb32-coslr-20e_modelnet40.py
- Name: simple3d_deit-tiny-point_1xb8-coslr-60e_shapenetpart-car
  In Collection: Simple3D-Former
  Config: configs/simple3d_former/cpu/simple3d_deit-tiny-point_1xb8-coslr-60e_shapenetpart-car.py
