_base_ = "simple3d_deit-tiny-group-both_1xb32-coslr-2e_modelnet10.py"

model = dict(teacher=None)
