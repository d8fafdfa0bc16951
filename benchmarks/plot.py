"""Plot the frozen models' ModelNet40 accuracy against their cost.

Usage: python -m benchmarks.plot speed.json plot.png
"""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from .feature_cache import FeatureCache, add_folder_arguments
from .steps import FROZEN_MODELS, PAPER_ENCODER
from .study import interval

# The linear SVM of MV3D-MAE's Table 1, after pre-training and with 8,192 points a shape.
PAPER_ACCURACY = 93.8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speed", type=Path, help="from `tools/benchmark.py --json`")
    parser.add_argument("out", type=Path)
    add_folder_arguments(parser)
    args = parser.parse_args()
    rows = json.loads(args.speed.read_bytes())["rows"]

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for row in filter(rows.__contains__, FROZEN_MODELS):
        result = FeatureCache(FROZEN_MODELS[row], None, args.data_root, args.cache).svm_result(40)
        cost, accuracy = 1 / rows[row]["baselines"][PAPER_ENCODER]["ratio"], result["accuracy"]
        low, high = interval(accuracy, result["count"])
        reach = [[accuracy - low], [high - accuracy]]
        axes.errorbar(cost, accuracy, reach, fmt="o", capsize=3, alpha=0.8, label=row)
    axes.plot(1, PAPER_ACCURACY, "ks", label="MV3D-MAE, as published")
    axes.legend(loc="upper left")
    axes.set(xscale="log", xlim=(0.01, 2), xlabel="Time a shape, where the paper's encoder takes 1")
    axes.set_ylabel("ModelNet40, linear SVM (%)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.savefig(args.out, dpi=110)


if __name__ == "__main__":
    main()
