"""Find the shapes of a config's test split that look most like some photos."""

import argparse
from pathlib import Path

from mv3dmae.errors import InputError

from .options import (
    add_checkpoint_argument,
    add_config_arguments,
    add_run_arguments,
    keep_only_test,
    open_runner,
    positive,
    read_config,
)

ROWS_PER_PICTURE = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    add_checkpoint_argument(parser)
    add_run_arguments(parser)
    queries = parser.add_mutually_exclusive_group(required=True)
    queries.add_argument("--photos", nargs="+", type=Path, metavar="PATH", help="files or folders")
    queries.add_argument(
        "--labels",
        type=Path,
        metavar="FILE.csv",
        help="rows that start with a photo's path and end with its class; adds recall and mAP",
    )
    parser.add_argument("-k", type=positive, default=5, help="matches to list and draw")


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from mv3dmae.apis.retrieval import PhotoSearch
    from mv3dmae.evaluation.retrieval import retrieval_metrics
    from mv3dmae.fileio.atomic import write_json
    from mv3dmae.fileio.photos import find_photos, read_photo, read_photo_labels
    from mv3dmae.models import Embedder, MultiViewTokenizer
    from mv3dmae.visualization import save_picture

    cfg = read_config(args)
    keep_only_test(cfg, args.checkpoint)
    with open_runner(cfg, args) as runner:
        model, gallery = runner.task, runner.test_dataloader
        if not isinstance(model, Embedder) or not isinstance(model.tokenizer, MultiViewTokenizer):
            raise InputError("Retrieval needs a multi-view encoder, such as an SVM config.")
        shapes, classes = gallery.dataset.dataset.shapes, gallery.dataset.metainfo["classes"]
        labels = read_photo_labels(args.labels, classes) if args.labels else {}
        if absent := set(labels.values()) - {shape.label for shape in shapes}:
            raise InputError(f"The test split has no '{classes[min(absent)]}' to find.")
        paths = list(labels) or find_photos(args.photos)
        if not paths:
            raise InputError("--photos names no photo.")
        for path in paths:  # A bad photo is reported before the long part.
            read_photo(path, 1)
        runner.load_for_test()
        search = PhotoSearch(model, gallery)
        if runner.rank > 0:
            return

        queries, relevant, tops = [], [], []
        for path in paths:
            scores = search.scores(read_photo(path, model.tokenizer.image_size))
            order = np.argsort(-scores, kind="stable")
            tops.append(order[: args.k].tolist())
            matches = [{"name": shapes[i].name, "score": float(scores[i])} for i in tops[-1]]
            queries.append({"path": str(path), "matches": matches})
            relevant.append(search.labels[order] == labels.get(path))
            print(f"{path}: {', '.join(shapes[i].name for i in tops[-1])}")
        metrics = retrieval_metrics(np.stack(relevant)) if labels else {}
        for name, value in metrics.items():
            print(f"{name:<18}{value:6.1f}")
        folder = Path(runner.work_dir)
        result = runner.describe_result("test", metrics) | {"queries": queries}
        write_json(folder / "result_retrieval.json", result)
        for page, start in enumerate(range(0, len(paths), ROWS_PER_PICTURE), 1):
            rows = slice(start, start + ROWS_PER_PICTURE)
            target = Path(runner.log_dir) / f"retrieval_{page}.png"
            save_picture(search.draw(paths[rows], tops[rows]), target)
            print(target)
