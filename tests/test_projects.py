import itertools
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from tiny import ROOT, command, read_json

from mv3dmae.apis import Inferencer
from mv3dmae.datasets.generated import generate_shape


def test_the_worked_extension_trains_as_its_readme_says():
    Path("projects").symlink_to(ROOT / "projects")
    Path("configs").symlink_to(ROOT / "configs")
    page = Path("projects/spatial_cells/README.md").read_text()
    shell, python = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    script = f"{shell}python -c {shlex.quote(python)}"
    path = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
    output = subprocess.check_output(["bash", "-ec", path + script], text=True)
    assert read_json("work_dirs/spatial_cells/result_test.json")["metrics"]["accuracy"] >= 80
    assert output.splitlines()[-1] == "4 steps"


def test_three_views_fits_as_its_readme_says():
    Path("projects").symlink_to(ROOT / "projects")
    Path("configs").symlink_to(ROOT / "configs")
    for kind, seed in itertools.product(("chair", "table"), range(5)):
        Path("shapes", kind).mkdir(parents=True, exist_ok=True)
        np.save(f"shapes/{kind}/{seed}.npy", generate_shape(kind, 1024, seed)[:, [2, 0, 1]])
    page = Path("projects/three_views/README.md").read_text()
    command(*re.search(r"^mv3dmae (fit .*)", page, re.MULTILINE)[1].split())
    model = Inferencer("model.pth")
    assert model.model.tokenizer.num_views == 3
    assert model(generate_shape("chair", 3000, 9), up="y")[0].pred_class == "chair"
