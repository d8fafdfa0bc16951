"""Everything that knows how mmdet3d is installed. Object tasks never call it."""

import importlib
import sys
import types
import warnings
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from mv3dmae.errors import InputError
from mv3dmae.ops import box_iou_3d
from mv3dmae.ops.pointnet2 import BY_MMCV_NAME

PREFIX = "mmdet3d."
COMPILED_MODULE = "mmcv._ext"
WITHOUT_MMCV = "mmdet==3.3.0 mmdet3d==1.4.0 nuscenes-devkit==1.1.9"


@cache
def import_mmdet3d(module: str) -> Any:
    """Import one of mmdet3d's modules, such as `datasets`, with or without a compiled mmcv."""
    if not all(find_spec(package) for package in ("mmcv", "mmdet", "mmdet3d")):
        raise InputError(
            'Scene configs need mmdet3d. In the checkout, run: pip install ".[scene]". With a '
            f"compiled mmcv, which that would overwrite, run instead: pip install {WITHOUT_MMCV}"
        )
    stand_in_for_operators()
    with warnings.catch_warnings(action="ignore"):  # About parts that are not used here.
        imported = importlib.import_module(PREFIX + module)
    mend_indoor_eval()
    return imported


def mend_indoor_eval() -> None:
    """mmdet3d's box metric calls `float` on arrays of one number, which NumPy no longer allows."""
    if module := sys.modules.get(PREFIX + "evaluation.functional.indoor_eval"):
        vars(module)["float"] = lambda number: float(np.squeeze(number))


def stand_in_for_operators() -> None:
    """With only mmcv-lite, let a library import `mmcv.ops`, and serve those of PointNet++."""
    if find_spec("mmcv") and COMPILED_MODULE not in sys.modules and not find_spec(COMPILED_MODULE):
        sys.modules[COMPILED_MODULE] = _UncompiledOperators(COMPILED_MODULE)
        with warnings.catch_warnings(action="ignore"):
            operators = importlib.import_module("mmcv.ops")
        # mmcv's own wrappers allocate on a GPU, so they are replaced wherever it has imported them.
        modules = [module for name, module in sys.modules.items() if name.startswith("mmcv.ops")]
        for name, ours in BY_MMCV_NAME.items():
            compiled = vars(operators)[name]
            for module in modules:
                if vars(module).get(name) is compiled:
                    vars(module)[name] = ours


class _UncompiledOperators(types.ModuleType):
    """Stands in for mmcv's extension, of which mmdet3d's data and metrics call one operator."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = importlib.machinery.ModuleSpec(name, None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return partial(_needs_compiling, name)

    @staticmethod
    def box_iou_rotated(a: Tensor, b: Tensor, out: Tensor, mode_flag: int, aligned: bool) -> None:
        """Fill `out` with the overlaps of rectangles (x, y, width, length, angle)."""
        if mode_flag or aligned:
            _needs_compiling("box_iou_rotated, aligned or in 'iof' mode,")
        # As boxes of unit height.
        a, b = (
            torch.cat([r, torch.ones_like(r[:, :1])], 1)[:, [0, 1, 5, 2, 3, 5, 4]] for r in (a, b)
        )
        out.copy_(box_iou_3d(a, b).flatten())


def _needs_compiling(name: str, *args: Any, **kwargs: Any) -> NoReturn:
    raise InputError(f"mmcv's operator {name} needs a compiled mmcv in place of mmcv-lite.")
