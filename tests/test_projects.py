import re
import shlex
import subprocess
import sys
from pathlib import Path

from tiny import ROOT, read_json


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
