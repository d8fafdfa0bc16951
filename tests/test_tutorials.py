"""The tutorials as written, with a built wheel and outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import ROOT

SOURCES = ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE", "model-index.yml")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Return an environment in which the wheel's files come before the checkout's."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in SOURCES:
        shutil.copy(ROOT / name, source)
    for name in ("mv3dmae", "configs", "tools"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns(".mim", "__pyc*"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    # Here transformers holds this back, and a plain install does not.
    subprocess.run([*pip, "--target", site, "tokenizers"], check=True)
    shutil.rmtree(source)
    path = os.pathsep.join([str(site / "bin"), str(Path(sys.executable).parent), os.defpath])
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}
    where = [sys.executable, "-c", "import mv3dmae; print(mv3dmae.__file__)"]
    found = subprocess.check_output(where, env=environment, cwd=site.parent, text=True)
    assert found.startswith(str(site))
    return environment


def pattern_of(shown):
    """Numbers may differ, unless they are whole and stand alone, and three dots are anything."""
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.sub(r"\d+\\\.\d+|\d(?=\\\.stl|\\\)\\\.)", r"[\\d.]+", ".*".join(pieces))


@pytest.mark.parametrize("name", ["own_files", "training"])
def test_a_tutorial_prints_what_it_shows(name, installed):
    page = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text()
    for file, content in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(file).write_text(content)
    sessions = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    for command, *shown in map(str.splitlines, sessions.split("$ ")[1:]):
        run = subprocess.run(command, shell=True, env=installed, capture_output=True, text=True)
        printed = re.sub(r" +", " ", run.stdout + run.stderr)
        assert bool(run.returncode) == "".join(shown).startswith("error"), printed
        for line in shown:
            assert re.search(pattern_of(line), printed), f"{line}\n{printed}"
