import csv
import shutil
import statistics
from pathlib import Path

import layouts
import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tiny import CLASSIFIER, EMBEDDER, MAE, SHAPES, SWIN, command, read_json, train, write_config

from mv3dmae.apis import Inferencer
from mv3dmae.datasets import GeneratedShapes
from mv3dmae.errors import InputError
from mv3dmae.experiments import sweep
from mv3dmae.experiments.few_shot import make_episodes
from mv3dmae.fileio.photos import read_photo, read_photo_labels
from mv3dmae.models import DepthRenderer, Embedder
from mv3dmae.models.images import as_view
from mv3dmae.registry import DATASETS

EPISODES = ("--ways", 2, "--shots", 2, "--episodes", 2, "--queries", 2)


@pytest.fixture
def encoder():
    options = {
        "model.tokenizer.group_attention": False,
        "work_dir": "mae",
        **{"val_cfg.linear_svm": None},
    }
    train(MAE, {**options, "default_hooks.checkpoint.save_best": "mse"})
    return write_config(EMBEDDER, {"model.tokenizer.group_attention": False})


def test_linear_few_shot_matches_scikit_learn_and_embeds_each_shape_once(encoder, monkeypatch):
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda m, x: embedded.append(len(x["points"])) or embed(m, x)
    )
    command(
        "few-shot", encoder, "mae", "--ways", 3, 5, "--shots", 3, "--episodes", 4, "--queries", 2
    )
    result = read_json("run/result_few_shot.json")
    assert sum(embedded) <= 36 and result["method"] == "linear SVM"

    model = Inferencer("mae", precision="fp32").model
    items = [item for s in ("trainval", "test") for item in DATASETS.build({**SHAPES, "split": s})]
    with torch.no_grad():
        features = {i["data_samples"].name: model(i["inputs"]["points"][None])[0] for i in items}

    def table(names):
        return np.stack([features[name] for name in names]), [n.split("/")[0] for n in names]

    expected = [
        100 * make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(*table(a)).score(*table(b))
        for a, b, _ in make_episodes(SHAPES, [(5, 3)], count=4, seed=0, queries=2)[5, 3]
    ]
    summary = result["metrics"]["5-way 3-shot"]
    assert summary["episodes"] == pytest.approx(expected)
    assert (summary["mean"], summary["std"]) == pytest.approx((np.mean(expected), np.std(expected)))


@pytest.mark.parametrize("folds", [False, True])
def test_few_shot_fine_tunes_each_episode_once(folds):
    flags = ("--folds", layouts.write(layouts.few_shot_folds)) if folds else ()
    config = write_config(CLASSIFIER)
    for _ in range(2):
        command("few-shot", config, *EPISODES, *flags)
    records = [read_json(path) for path in Path("run").glob("episode_*/*/result_test.json")]
    assert len(records) == 2 and not any(Path("run").rglob("*.pth"))
    for record in records:
        assert record["config"]["model"]["head"]["num_classes"] == 2
        assert len(record["config"]["train_dataloader"]["dataset"]["names"]) == 4
        assert record["samples"] == (2 if folds else 4)
    scores = read_json("run/result_few_shot.json")["metrics"]["2-way 2-shot"]["episodes"]
    assert sorted(scores) == sorted(record["metrics"]["accuracy"] for record in records)


def test_few_shot_refuses_weights_that_know_the_labels():
    train(CLASSIFIER, {"work_dir": "trained"})
    with pytest.raises(SystemExit, match="would not be few-shot"):
        command("few-shot", write_config(EMBEDDER), "trained", *EPISODES)


def test_linear_few_shot_reads_the_published_folds(encoder):
    # Every shape of a class is the same, so the queries are known.
    layouts.few_shot_folds(Path("folds"), lambda label, i: layouts.cloud(label, 0) * (1 + i))
    command("few-shot", encoder, "mae", *EPISODES, "--folds", "folds")
    assert read_json("run/result_few_shot.json")["metrics"]["2-way 2-shot"]["episodes"] == [
        100,
        100,
    ]


def test_a_picture_of_a_view_finds_its_shape(encoder):
    shapes = GeneratedShapes(**{k: v for k, v in SHAPES.items() if k != "type"}, split="test")
    rows = []
    for index, invert in ((0, False), (5, True), (10, True)):
        view = DepthRenderer(image_size=32)(shapes[index]["inputs"]["points"][None])[0, 2].detach()
        pixels = (255 * (1 - view if invert else view)).round().byte().numpy()
        Image.fromarray(pixels).save(layouts.fresh(Path(f"photos/{index}.PNG")))
        rows.append(f"{index}.PNG,{shapes.shapes[index].name.split('/')[0]}\n")
    Path("photos/labels.csv").write_text("".join(rows))
    command("retrieve", encoder, "mae", "--labels", "photos/labels.csv")
    result = read_json("run/result_retrieval.json")
    best = [query["matches"][0]["name"] for query in result["queries"]]
    assert best == [shapes.shapes[index].name for index in (0, 5, 10)]
    assert result["metrics"]["recall@1"] == 100
    assert result["metrics"]["chance/recall@1"] == pytest.approx(100 / 6)
    assert any(Path("run").glob("*/retrieval_1.png"))
    command("retrieve", encoder, "mae", "--photos", "photos", "-k", 2)
    assert [len(q["matches"]) for q in read_json("run/result_retrieval.json")["queries"]] == [2] * 3
    Path("photos/broken.jpg").write_text("not a photo")
    with pytest.raises(SystemExit, match=r"broken\.jpg: not a readable photo"):
        command("retrieve", encoder, "mae", "--photos", "photos")


@pytest.mark.parametrize(
    "text",
    [
        "a.jpg,cup\nsub/b.tif,night_stand\n",
        "\ufeffMy photos\r\n\r\nfile;note;class\r\n"
        "a.jpg;x;Cup\r\nc.jpg;y;\r\nsub\\b.tif;z;NIGHT_STAND\r\n",
        'file\tclass\n"a.jpg"\t cup \nsub/b.tif\tnight_stand',
        "a.jpg,cup,,\nsub/b.tif,night_stand,,\n,,,\n",
    ],
)
def test_label_tables_as_people_save_them(text):
    Path("labels.csv").write_bytes(text.encode())
    labels = read_photo_labels(Path("labels.csv"), ["cup", "night_stand"])
    assert labels == {Path("a.jpg"): 0, Path("sub/b.tif"): 1}
    with pytest.raises(InputError, match="Did you mean 'night_stands'"):
        read_photo_labels(Path("labels.csv"), ["cup", "night_stands"])


def test_photos_are_upright_opaque_and_dark_behind():
    image = Image.new("RGBA", (8, 8))  # Transparent, with a black top left corner.
    image.paste((0, 0, 0, 255), (1, 1, 4, 4))
    turned = image.getexif()
    turned[0x0112] = 3  # Stored upside down.
    image.save("a.png", exif=turned)
    expected = np.zeros((8, 8))
    expected[4:7, 4:7] = 1
    np.testing.assert_allclose(as_view(read_photo(Path("a.png"), 8)), expected, atol=1e-6)
    Image.fromarray(np.full((4, 4), 257 * 51, np.uint16)).save("deep.png")
    np.testing.assert_allclose(read_photo(Path("deep.png"), 4), 0.2)


def test_sweep_chains_stages_by_seed_and_skips_what_is_finished(monkeypatch):
    first = write_config(SWIN, path="first.py")
    second = write_config(MAE, {"load_from": "work_dirs/first"}, path="second.py")
    arguments = ("sweep", first, second, "--work-dir", "sweep", "--plot", "chamfer")
    command("sweep", first, "--work-dir", "sweep", "--seeds", 0)  # In real processes.
    launched = []
    monkeypatch.setattr(
        "mv3dmae.experiments.sweeping._launch",
        lambda _, words: launched.append(words) or command(*words),
    )
    command(*arguments, "--seeds", 0, 1)
    assert len(launched) == 6
    results = [read_json(f"sweep/second/seed_{seed}/result_test.json") for seed in (0, 1)]
    assert [result["seed"] for result in results] == [0, 1]
    assert (
        torch.load("sweep/second/seed_1/epoch_1.pth")["config"]["load_from"] == "sweep/first/seed_1"
    )
    values = [result["metrics"]["chamfer"] for result in results]
    cell = f"{statistics.mean(values):.4g} ± {statistics.stdev(values):.2g}"
    assert f"| `second` | 2 | {cell} |" in Path("sweep/table.md").read_text()
    assert Path("sweep/curve.png").exists()

    shutil.rmtree("sweep/second/seed_1")
    command(*arguments, "--seeds", 0, 1)
    assert len(launched) == 8
    with pytest.raises(SystemExit, match="other settings"):
        command(*arguments, "--cfg-options", "train_cfg.max_epochs=2")
    shutil.rmtree("sweep/first/seed_1")  # Retraining it makes the second stage's result stale.
    with pytest.raises(SystemExit, match="second/seed_1 was run with other"):
        command(*arguments, "--seeds", 0, 1)


def test_separate_sweeps_and_runs_find_each_others_stages(monkeypatch):
    launched = []
    monkeypatch.setattr(
        "mv3dmae.experiments.sweeping._launch",
        lambda _, words: launched.append(words[0]) or command(*words),
    )
    stages = {
        "first": (SWIN, None),
        "second": (MAE, "work_dirs/first"),
        "third": (CLASSIFIER, "work_dirs/second"),
    }
    for name, (config, start) in stages.items():
        write_config(config, {"work_dir": f"work_dirs/{name}", "load_from": start}, f"{name}.py")

    def start_of(folder):
        return torch.load(f"work_dirs/{folder}/epoch_1.pth")["config"]["load_from"]

    command("sweep", "first.py")
    assert launched == ["train", "test"]
    command("train", "second.py")
    trained = Path("work_dirs/second/epoch_1.pth").stat().st_mtime_ns
    command("sweep", "second.py", "third.py")
    assert Path("work_dirs/second/epoch_1.pth").stat().st_mtime_ns == trained
    assert (start_of("second"), start_of("third")) == ("work_dirs/first", "work_dirs/second")
    assert "| `third` | 1 |" in Path("work_dirs/sweep/table.md").read_text()

    command("sweep", "second.py", "--seeds", 1)
    command("sweep", "third.py", "--seeds", 1, 2)
    assert start_of("sweep/third/seed_1") == "work_dirs/sweep/second/seed_1"
    assert start_of("sweep/third/seed_2") == "work_dirs/second"


def test_a_sweep_takes_over_no_other_run_and_keeps_its_own_figures(monkeypatch):
    monkeypatch.setattr("mv3dmae.experiments.sweeping._launch", lambda _, words: command(*words))
    config = write_config(SWIN, path="=a_b.py")
    command("train", config, "--cfg-options", "optim_wrapper.optimizer.lr=0.5")
    command("test", config, "run")
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    with pytest.raises(SystemExit, match="other settings"):
        command("sweep", config)
    assert {path: path.read_bytes() for path in Path("run").glob("*.*")} == before

    shutil.rmtree("run")
    (swept,) = sweep([config])["=a_b"]
    command("test", config, "run", "--cfg-options", "test_dataloader.dataset.crop=0.5")
    assert read_json("run/result_test.json")["metrics"] != swept == sweep([config])["=a_b"][0]
    with Path("work_dirs/sweep/table.csv").open() as file:
        (row,) = csv.DictReader(file)
    size = sum(weight.numel() for weight in Inferencer("run").model.parameters()) / 1e6
    assert (row["config"], float(row["chamfer"])) == ("'=a_b", swept["chamfer"])
    assert float(row["M parameters"]) == pytest.approx(size, rel=1e-3) and float(row["GMAC"]) > 0
    assert rf"=a\_b & 1 & {swept['chamfer']:.4g} &" in Path("work_dirs/sweep/table.tex").read_text()


def test_a_sweep_keeps_a_start_that_was_named_on_purpose(monkeypatch):
    monkeypatch.setattr("mv3dmae.experiments.sweeping._launch", lambda _, words: command(*words))
    sweep([write_config(SWIN, path="first.py")], seeds=[0])
    train(SWIN, {"work_dir": "mine/first"})
    sweep([write_config(MAE, {"load_from": "mine/first"}, "second.py")], seeds=[0])
    stored = torch.load("work_dirs/sweep/second/seed_0/epoch_1.pth")
    assert stored["config"]["load_from"] == "mine/first"
