"""Small data sets on disk, in each published layout."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np
from PIL import Image
from pypcd4 import Encoding, PointCloud

from mv3dmae.datasets.modelnet import MODELNET10, MODELNET40
from mv3dmae.fileio.voxels import voxelize, write_voxels

SPLITS = {"train": (1, 2), "test": (3,)}


def cloud(label, index):
    """A y-up cloud that tells its label and index apart."""
    return np.random.default_rng((label, index)).normal(size=(24, 3)).astype(np.float32)


def fresh(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def modelnet_shapes(split):
    return [(name, label, i) for label, name in enumerate(MODELNET40) for i in SPLITS[split]]


def modelnet_text(root):
    for split in SPLITS:
        for name, label, i in modelnet_shapes(split):
            table = np.c_[cloud(label, i), np.ones((24, 3))]
            np.savetxt(fresh(root / name / f"{name}_{i:04d}.txt"), table, "%.7f", ",")
        for classes in (MODELNET10, MODELNET40):
            lines = [
                f"{name}_{i:04d}\n" for name, _, i in modelnet_shapes(split) if name in classes
            ]
            (root / f"modelnet{len(classes)}_{split}.txt").write_text("".join(lines))


def modelnet_packed(root):
    """As Point-BERT distributes it: the lists and two pickles, and no text files."""
    for split in SPLITS:
        shapes = modelnet_shapes(split)[::-1]
        lines = [f"{name}_{i:04d}\n" for name, _, i in shapes]
        fresh(root / f"modelnet40_{split}.txt").write_text("".join(lines))
        ten = [line for line in lines if line.rpartition("_")[0] in MODELNET10]
        (root / f"modelnet10_{split}.txt").write_text("".join(ten))
        clouds = [np.c_[cloud(label, i), np.ones((24, 3), np.float32)] for _, label, i in shapes]
        labels = [np.array([label], np.int32) for _, label, _ in shapes]
        (root / f"modelnet40_{split}_8192pts_fps.dat").write_bytes(pickle.dumps([clouds, labels]))


def write_hdf5(path, shapes, label_shape):
    with h5py.File(fresh(path), "w") as file:
        file["data"] = np.stack([cloud(label, i) for label, i in shapes])
        file["label"] = np.array([label for label, _ in shapes], np.uint8).reshape(label_shape)


def modelnet_hdf5(root):
    for split, indices in SPLITS.items():
        for part, i in enumerate(indices):
            shapes = [(label, i) for label in range(40)]
            write_hdf5(root / f"ply_data_{split}{part}.h5", shapes, (-1, 1))


def modelnet_folders(root):
    for split in SPLITS:
        for name, label, i in modelnet_shapes(split):
            x, y, z = cloud(label, i).T
            np.save(fresh(root / name / split / f"{name}_{i:04d}.npy"), np.c_[x, -z, y])


def shapenet55(root):
    for split, indices in SPLITS.items():
        names = []
        for label, synset in enumerate(("02691156", "03001627")):
            for i in indices:
                names.append(f"{synset}-id-{i}.npy")
                np.save(fresh(root / "shapenet_pc" / names[-1]), cloud(label, i))
        fresh(root / "ShapeNet-55" / f"{split}.txt").write_text("\n".join(names))


def scanobjectnn(root):
    files = ("main_split/{}.h5", "main_split_nobg/{}.h5", "main_split/{}_augmentedrot_scale75.h5")
    for variant, pattern in enumerate(files):
        for split, stem in (("train", "training"), ("test", "test")):
            shapes = [(label, 10 * variant + i) for label in range(15) for i in SPLITS[split]]
            write_hdf5(root / pattern.format(f"{stem}_objectdataset"), shapes, (-1,))


def shapenetpart(root):
    fresh(root / "synsetoffset2category.txt").write_text("Airplane\t02691156\nCar\t02958343\n")
    for i, split in enumerate(("train", "val", "test"), 1):
        names = []
        for label, synset, first in ((0, "02691156", 0), (3, "02958343", 8)):
            points = cloud(label, i)
            parts = first + (points[:, 1] > points[:, 1].mean())
            np.savetxt(fresh(root / synset / f"s{i}.txt"), np.c_[points, -points, parts], "%.7f")
            names.append(f"shape_data/{synset}/s{i}")
        listing = root / "train_test_split" / f"shuffled_{split}_file_list.json"
        fresh(listing).write_text(json.dumps(names))


def pcn(root):
    categories = []
    for label, (synset, name) in enumerate((("02691156", "airplane"), ("04256520", "sofa"))):
        categories.append(dict(taxonomy_id=synset, taxonomy_name=name))
        for i, split in enumerate(("train", "val", "test"), 1):
            categories[-1][split] = [f"s{i}"]
            for scan in range(8 if split == "train" else 1):
                path = fresh(root / split / "partial" / synset / f"s{i}" / f"{scan:02d}.pcd")
                encoding = Encoding.ASCII if label else Encoding.BINARY
                PointCloud.from_xyz_points(cloud(label, i)).save(path, encoding=encoding)
    (root / "PCN.json").write_text(json.dumps(categories))


def few_shot_folds(root, make_cloud=cloud):
    for fold, labels in enumerate(((8, 0), (0, 19))):
        content = {
            split: [
                (np.c_[make_cloud(label, i), make_cloud(label, i)], episode_label, label)
                for episode_label, label in enumerate(labels)
                for i in indices
            ]
            for split, indices in SPLITS.items()
        }
        fresh(root / "2way_2shot" / f"{fold}.pkl").write_bytes(pickle.dumps(content, 2 + 3 * fold))


def write_grid(path, label, index, size):
    write_voxels(voxelize(cloud(label, index), size), path, np.zeros(3), 1.0)


def voxel_folders(root):
    for split, indices in SPLITS.items():
        for label, name in enumerate("ab"):
            for i in indices:
                write_grid(root / name / split / f"{i}.binvox", label, i, 30)


def shapenet_v2(root):
    for label, synset in enumerate(("02691156", "03001627")):
        for i in range(5):
            models = root / synset / f"id{i}" / "models"
            write_grid(models / "model_normalized.solid.binvox", label, i, 128)
            (models / "model_normalized.surface.binvox").touch()


def labelled_points(root):
    for split, indices in SPLITS.items():
        for i in indices:
            np.save(path := fresh(root / "a" / split / f"{i}.npy"), cloud(0, i))
            np.savetxt(path.with_suffix(".labels"), cloud(0, i)[:, 2] > 0, "%d")


def photos(root):
    for i, pixels in enumerate(np.random.default_rng(0).integers(256, size=(6, 40, 50, 3))):
        Image.fromarray(pixels.astype(np.uint8)).save(fresh(root / f"{i}.png"))


def write(layout, folder="shapes"):
    layout(Path(folder))
    return str(Path(folder).absolute())
