import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scenes
import torch
from mmengine.structures import InstanceData
from sklearn.metrics import accuracy_score, jaccard_score, recall_score
from tiny import CLASSIFIER, ROOT, command, write_config

from mv3dmae import scene_support
from mv3dmae.datasets.convert import S3DIS_CLASSES
from mv3dmae.datasets.seeding import seeded
from mv3dmae.engine import Runner, load_config
from mv3dmae.errors import InputError
from mv3dmae.evaluation import SceneAP, SceneIoU
from mv3dmae.libraries import import_library
from mv3dmae.ops import points_in_boxes
from mv3dmae.registry import DATASETS
from mv3dmae.structures.boxes import box_tensor


def dataset(name, stage, **options):
    config = load_config(name)[f"{stage}_dataloader"].dataset
    return DATASETS.build({**config, "split": stage, **options})


def score(metric, data, samples):
    metric.dataset_meta = data.metainfo
    metric.process(None, [sample.to_dict() | {"sample_idx": i} for i, sample in enumerate(samples)])
    return metric.evaluate(len(samples))


def test_s3dis_is_converted_repaired_and_split_by_room(capsys):
    wall = Path(scenes.raw_s3dis(), "Area_5/office_1/Annotations/wall_1.txt")
    lines = wall.read_bytes().split(b"\n")
    lines[3], lines[9] = (
        lines[3].replace(b" 200", b"\x10200", 1),
        lines[9].replace(b".", b".\x10", 1),
    )
    wall.write_bytes(b"\r\n".join(lines))
    wall.with_name("ceiling_1.txt").rename(wall.with_name("Stairs_1.TXT"))
    command("create-data", "s3dis", "--root-path", "raw", "--test", "Area_5/office_1", "Area_2")
    report = capsys.readouterr().out
    assert f"{wall}, line 4" in report and f"{wall}, line 10" in report

    test = dataset(scenes.ROOMS, "test")
    assert test.scenes == ["Area_2_office_1", "Area_2_office_10", "Area_5_office_1"]
    rest = [set(dataset(scenes.ROOMS, stage).scenes) for stage in ("train", "val")]
    assert len({*test.scenes, *rest[0], *rest[1]}) == 12 == 3 + len(rest[0]) + len(rest[1])
    expected, item = np.concatenate(list(scenes.room((5, 1)).values())), test[2]
    expected = np.c_[expected[:, :3] - expected[:, :3].min(0), expected[:, 3:] / 255]
    np.testing.assert_allclose(item["inputs"]["points"], expected, atol=1e-5)
    labels = item["data_samples"].eval_ann_info["pts_semantic_mask"]
    assert [test.metainfo["classes"][i] for i in labels[::150]] == ["clutter", "floor", "wall"]
    assert tuple(test.metainfo["classes"]) == S3DIS_CLASSES
    with pytest.raises(SystemExit, match="holds out other rooms"):
        command("create-data", "s3dis", "--root-path", "raw")
    with pytest.raises(SystemExit, match="Did you mean 'Area_5_office_1"):
        command("create-data", "s3dis", "--root-path", "raw", "--test", "Area_5/ofice_1")


def test_folders_that_mmdet3d_prepared_are_read_unchanged(real_data):
    theirs = real_data / "files" / "mmdet3d"
    shutil.copytree(theirs, "data", copy_function=shutil.copyfile)
    Path("data/s3dis/s3dis_infos.pkl").rename("data/s3dis/s3dis_infos_Area_1.pkl")
    with pytest.raises(InputError, match=r"s3dis_infos_Area_2\.pkl is missing"):
        dataset(scenes.ROOMS, "train")
    for area in (2, 3, 4, 6):
        shutil.copy("data/s3dis/s3dis_infos_Area_1.pkl", f"data/s3dis/s3dis_infos_Area_{area}.pkl")
    assert dataset(scenes.ROOMS, "train", split="trainval")[0]["inputs"]["points"].shape == (
        4096,
        9,
    )
    with pytest.raises(SystemExit, match="already prepared"):
        command("create-data", "s3dis", "--root-path", scenes.raw_s3dis())

    subprocess.run([sys.executable, real_data / "unpack.py", "raw", "sunrgbd"], check=True)
    command("create-data", "sunrgbd", "--root-path", "raw/sunrgbd", "--out-dir", "ours")
    ours = dataset(scenes.BOXES, "test", data_root="ours")
    stored = dataset(scenes.BOXES, "test", test_file="sunrgbd_infos.pkl")
    assert ours.scenes[0] == stored.scenes[0] == "000001"
    beds = [
        box_tensor(d[0]["data_samples"].eval_ann_info["gt_bboxes_3d"])[0] for d in (ours, stored)
    ]
    torch.testing.assert_close(*beds)
    info = pickle.loads((theirs / "sunrgbd" / "sunrgbd_infos.pkl").read_bytes())
    assert beds[0].tolist() == pytest.approx(info["data_list"][0]["instances"][0]["bbox_3d"])


@pytest.mark.parametrize("steps", [1, 2, 3, 4])
def test_boxes_hold_their_points_after_every_augmentation(steps):
    scenes.prepare(scenes.BOXES)
    load, boxes, *augment, pack = scenes.small(scenes.BOXES).train_dataloader.dataset.pipeline
    data = dataset(
        scenes.BOXES,
        "train",
        split="trainval",
        pipeline=[dict(load, use_dim=4), boxes, *augment[:steps], pack],
    )
    kept = []
    for seed in range(24):
        index = seed % len(data)
        original, true = scenes.scan(100 + index, (2, 0, 1, 0, 2, 1, 0, 2)[index])
        with seeded(seed):
            item = data[index]
        points, found = item["inputs"]["points"], item["data_samples"].gt_instances_3d
        assert bool(len(found)) == bool(len(true))
        kept.append(len(points))
        # The fourth channel is random and never changed, so it tells which box a point came from.
        inside = points_in_boxes(points[:, :3], box_tensor(found.bboxes_3d))
        for row, label in zip(inside, found.labels_3d // 3, strict=True):
            own = np.isin(points[:, 3], original[100 * label :][:100, 3].astype(np.float32))
            np.testing.assert_array_equal(row, own)
    assert steps < 3 or 128 <= min(kept) < 600


def test_true_boxes_score_100_and_absent_classes_change_nothing():
    scenes.prepare(scenes.BOXES)
    data = dataset(scenes.BOXES, "test")
    samples = [data[i]["data_samples"] for i in range(len(data))]

    def predicting(relabel, rise=0.0):
        for sample in samples:
            boxes = sample.eval_ann_info["gt_bboxes_3d"].clone()
            boxes.tensor[:, 2] += rise * boxes.tensor[:, 5]
            labels = relabel(torch.from_numpy(sample.eval_ann_info["gt_labels_3d"]))
            sample.pred_instances_3d = InstanceData(
                bboxes_3d=boxes, labels_3d=labels, scores_3d=torch.ones(len(boxes))
            )
        return score(SceneAP(), data, samples)

    assert set(predicting(lambda labels: labels).values()) == {100.0}
    lifted = predicting(lambda labels: labels, rise=0.5)  # An IoU of a third.
    assert (lifted["ap25"], lifted["ap50"]) == (100, 0)
    missed = predicting(lambda labels: labels * 2)
    assert (missed["ap50"], missed["ap50/bed"], missed["ap50/chair"]) == (50, 100, 0)
    assert predicting(lambda labels: labels * 0 + 9)["ap25"] == 0


def test_room_scores_match_scikit_learn():
    scenes.prepare(scenes.ROOMS)
    data = dataset(scenes.ROOMS, "test")
    samples = [data[i]["data_samples"] for i in range(len(data))]
    for sample in samples:
        sample.pred_pts_seg = sample.gt_pts_seg.new(pts_semantic_mask=torch.randint(4, (450,)))
    pair = [
        torch.cat([sample.get(key).pts_semantic_mask for sample in samples])
        for key in ("gt_pts_seg", "pred_pts_seg")
    ]
    scores = score(SceneIoU(), data, samples)
    assert scores["miou"] == pytest.approx(100 * jaccard_score(*pair, average="macro"))
    assert scores["accuracy"] == pytest.approx(100 * accuracy_score(*pair))
    mean_recall = recall_score(*pair, labels=[0, 1, 2], average="macro")
    assert scores["mean_class_accuracy"] == pytest.approx(100 * mean_recall)


def test_the_trained_scenes_are_not_served_as_a_test_split():
    scenes.prepare(scenes.BOXES)
    with pytest.raises(InputError, match="is trained on"):
        dataset(scenes.BOXES, "test", train_files=["sunrgbd_infos_val.pkl"])


def test_the_install_of_mmdet3d_is_named_served_or_left_alone(monkeypatch):
    importer = scene_support.import_mmdet3d
    importer("datasets")
    from mmcv.ops import nms

    with pytest.raises(InputError, match="nms needs a compiled mmcv"):
        nms(torch.rand(3, 4), torch.rand(3), 0.5)
    monkeypatch.setattr(scene_support, "import_mmdet3d", importer.__wrapped__)
    monkeypatch.delitem(sys.modules, "mmcv._ext")
    monkeypatch.setattr(scene_support, "find_spec", lambda name: True)
    importer.__wrapped__("datasets")
    assert "mmcv._ext" not in sys.modules
    monkeypatch.setattr(scene_support, "find_spec", lambda name: None)
    import_library.cache_clear()
    with pytest.raises(SystemExit, match=r'pip install "\.\[scene\]"'):
        command("train", scenes.ROOMS)


def test_object_tasks_never_import_mmdet3d():
    code = (
        "import sys, mv3dmae.apis; from mv3dmae.cli import main; main(['train', sys.argv[1]]); "
        "sys.exit(any(name in sys.modules for name in ('mmdet3d', 'mmdet', 'mmcv', 'open3d')))"
    )
    run = [sys.executable, "-c", code, write_config(CLASSIFIER)]
    assert subprocess.run(run, cwd=ROOT, check=False).returncode == 0


def test_held_out_rooms_are_read_as_typed_and_must_exist():
    scenes.prepare(scenes.ROOMS)
    record = Path("data/s3dis/held_out.txt")
    record.write_bytes(b"\xef\xbb\xbfArea_2/office_1 \r\n\r\nArea_3\\office_10\r\n")
    assert dataset(scenes.ROOMS, "test").scenes == ["Area_2_office_1", "Area_3_office_10"]
    record.write_text("Area_2/ofice_1")
    with pytest.raises(InputError, match="Did you mean 'Area_2_office_1'"):
        dataset(scenes.ROOMS, "train")


def test_training_on_the_test_file_is_refused():
    scenes.prepare(scenes.BOXES)
    options = {"train_dataloader.dataset.train_files": ["sunrgbd_infos_val.pkl"]}
    with pytest.raises(InputError, match="train_files holds the test file"):
        Runner.from_cfg(scenes.small(scenes.BOXES, options))


def test_a_metric_keeps_no_tensor_of_a_loaders_worker():
    metric, boxes = SceneAP(), torch.ones(2, 7).share_memory_()
    metric.process(None, [{"sample_idx": 0, "eval_ann_info": {"gt_bboxes_3d": boxes}}])
    kept = metric.results[0]["eval_ann_info"]["gt_bboxes_3d"]
    assert kept.equal(boxes) and not kept.is_shared()
