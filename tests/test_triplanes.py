import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from string import Template

import numpy as np
import onnxruntime
import torch
from tiny import ROOT, clouds, command, read_json

from mv3dmae.apis import Inferencer


def test_the_worked_tokenizer_serves_every_command_in_its_readme(capsys):
    Path("projects").symlink_to(ROOT / "projects")
    Path("configs").symlink_to(ROOT / "configs")
    page = Path("projects/triplanes/README.md").read_text()
    python, shell = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    exec(python, {})
    variables = dict(re.findall(r"^(\w+)=(.*)", shell, re.MULTILINE))
    lines = re.findall(r"^mv3dmae (.*)", Template(shell).substitute(variables), re.MULTILINE)
    commands = {words[0]: words for words in map(shlex.split, lines)}
    printed = {}
    for name, words in commands.items():
        command(*words)
        printed[name] = capsys.readouterr().out

    run = Path(variables["RUN"])
    assert read_json(run / "result_test.json")["metrics"]["accuracy"] >= 80
    assert "query.npy: lamp" in printed["predict"]
    assert float(re.search(r"accuracy: ([\d.]+)% of 24", printed["fit"])[1]) >= 80
    assert Inferencer(run / "fitted.pth")("work_dirs/query.npy")[0].pred_class == "lamp"
    assert re.findall(r"shapes/(\w+)/\d\.npy", printed["search"]) == ["lamp"] * 3

    model = Inferencer(run, precision="fp32").model
    points = clouds(5, 512)
    with torch.no_grad():
        expected = model({"points": points}, mode="tensor").numpy()
    session = onnxruntime.InferenceSession(str(run / "model.onnx"))
    np.testing.assert_allclose(
        session.run(None, {"points": points.numpy()})[0], expected, atol=1e-3
    )

    # This process has the tokenizer by now, so only a new one shows what `--import` does.
    def predict(words):
        env = {**os.environ, "PYTHONPATH": str(ROOT)}
        program = [sys.executable, "-m", "mv3dmae", *words]
        return subprocess.run(program, env=env, capture_output=True, text=True, check=False)

    refused = predict(commands["predict"][:-2])
    assert refused.returncode != 0 and "Traceback" not in refused.stderr
    assert "TriplaneTokenizer" in refused.stderr and "--import" in refused.stderr
    accepted = predict(commands["predict"])
    assert accepted.returncode == 0 and "query.npy: lamp" in accepted.stdout, accepted.stderr
