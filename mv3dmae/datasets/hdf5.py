"""HDF5 files that hold `data` (n, N, 3) and `label` (n,) or (n, 1)."""

from functools import partial
from pathlib import Path

import h5py
import numpy as np

from mv3dmae.errors import InputError, first_line

from .splits import Shape


def read_hdf5_shapes(path: Path, num_classes: int) -> list[Shape]:
    """Read a whole file; the published ones are small."""
    try:
        with h5py.File(path) as file:
            clouds, labels = file["data"][:], file["label"][:].reshape(-1)
    except (OSError, KeyError) as error:
        raise InputError(f"{path}: needs 'data' and 'label' ({first_line(error)}).") from error
    if clouds.ndim != 3 or clouds.shape[2] < 3 or len(clouds) != len(labels):
        raise InputError(f"{path}: data {clouds.shape} is not {len(labels)} clouds of 3D points.")
    clouds = clouds[..., :3]
    if not np.isfinite(clouds).all() or not np.isin(labels, range(num_classes)).all():
        raise InputError(f"{path}: needs finite points and labels from 0 to {num_classes - 1}.")
    return [
        Shape(f"{path.stem}/{i:05d}", int(label), partial(np.asarray, clouds[i]))
        for i, label in enumerate(labels)
    ]
