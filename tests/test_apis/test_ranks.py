import subprocess
import sys
from pathlib import Path

import numpy as np
from tiny import command

from mv3dmae.apis import ShapeIndex, embed

# Several rounds, of which the last leaves one rank without a file.
JOB = """
import sys
from mv3dmae.apis import ranks
from mv3dmae.cli import main
ranks.FILES_PER_ROUND = 3
main([*sys.argv[1:], "--precision", "fp32"])
"""


def on_two_ranks(*arguments):
    Path("job.py").write_text(JOB)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    return subprocess.run([*launch, "job.py", *map(str, arguments)], capture_output=True, text=True)


def test_two_ranks_embed_and_index_as_one_process_does(encoder, shapes):
    Path("shapes/chair/00.ply").touch()
    embed(shapes, "one.npz", model=encoder, pose="any", precision="fp32", failures=[])
    run = on_two_ranks("embed", shapes, "--out", "two.npz", "--model", encoder, "--pose", "any")
    assert run.returncode and run.stderr.count("00.ply: the file is empty") == 1
    one, two = np.load("one.npz"), np.load("two.npz")
    assert one["paths"].tolist() == two["paths"].tolist()
    np.testing.assert_allclose(one["features"], two["features"], atol=1e-4)

    Path("shapes/chair/00.ply").unlink()
    (alone := ShapeIndex.create("one", model=encoder, precision="fp32")).update(shapes)
    run = on_two_ranks("index", shapes, "--out", "two", "--model", encoder)
    assert (
        not run.returncode and run.stdout.count("embedded") == run.stdout.count("18 embedded") == 1
    )
    assert ShapeIndex("two").store.stamps() == alone.store.stamps()
    np.testing.assert_allclose(
        ShapeIndex("two").store.vectors()[2], alone.store.vectors()[2], atol=2e-3
    )


def test_an_index_with_nothing_new_needs_no_torch(encoder, shapes, capfd):
    command("index", shapes, "--out", "index", "--model", encoder, "--up", "z")
    code = "import sys; from mv3dmae.cli import main; main(); sys.exit('torch' in sys.modules)"
    again = ["index", "shapes", "--out", "index", "--up", "z"]
    assert b"0 embedded, 18 unchanged" in subprocess.check_output(
        [sys.executable, "-c", code, *again]
    )
    Path("shapes/chair/0.npy").unlink()
    command(*again)
    assert "17 unchanged, 1 removed" in capfd.readouterr().out


def test_a_torch_without_its_private_functions_still_runs(encoder, shapes):
    code = """
import sys, types, torch, mmengine.runner, timm
torch.ops.mkldnn = types.SimpleNamespace()
del torch.cpu._is_avx512_bf16_supported
from mv3dmae.apis import embed
embed("shapes/chair", "plain.npz", model=sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", code, encoder], check=True)
    embed("shapes/chair", "usual.npz", model=encoder, precision="fp32")
    np.testing.assert_allclose(
        *(np.load(f)["features"] for f in ("plain.npz", "usual.npz")), atol=1e-4
    )
