import re
import shlex
from pathlib import Path

import numpy as np
from tiny import ROOT, command


def test_the_page_on_own_shapes_runs_as_written(shapes, capfd):
    page = (ROOT / "docs" / "own_data.md").read_text()
    for line in re.findall(r"^mv3dmae (.*)", page, re.MULTILINE):
        command(*shlex.split(line))
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capfd.readouterr().out.count('"top": [{"label": "chair"') == 6
    assert len(np.load("features.npz")["features"]) == 18 and Path("model.onnx").exists()
