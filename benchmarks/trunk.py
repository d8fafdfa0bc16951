"""The default model's transformer blocks beside the inference runtimes, on eight shapes' views.

It needs the `peers` and `onnx` extras. To keep OpenVINO from reporting its use, uninstall
`openvino-telemetry`.
"""

import tempfile
from pathlib import Path

import onnxruntime
import openvino
import torch
from torch import Tensor

from mv3dmae.catalogue import DEFAULT_MODEL
from mv3dmae.engine.environment import reuse_freed_memory

from .plain import stock_blocks
from .steps import build, native_dtype
from .timing import Job, time_in_turns


@torch.no_grad()
def main() -> None:
    reuse_freed_memory()
    model = build(DEFAULT_MODEL, **{"model.descriptors": None}).eval()
    tokens, plain = torch.randn(80, 65, 384), stock_blocks(model.backbone.blocks).eval()
    halves = native_dtype() == torch.bfloat16
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trunk.onnx")
        torch.onnx.export(plain, (tokens,), path, input_names=["x"], verbose=False)
        session = onnxruntime.InferenceSession(path)
        hint = {"INFERENCE_PRECISION_HINT": "bf16" if halves else "f32"}
        compiled = openvino.Core().compile_model(path, "CPU", hint)
    traced = torch.compile(plain)

    def in_torch(blocks: object, precision: str = "auto") -> Tensor:
        model.precision = precision
        with torch.autocast("cpu", enabled=halves):
            assert callable(blocks)
            return blocks(tokens)

    jobs: dict[str, Job] = {
        "ours": lambda: in_torch(model.backbone.blocks),
        "ours, int8": lambda: in_torch(model.backbone.blocks, "int8"),
        "timm": lambda: in_torch(plain),
        "timm, compiled": lambda: in_torch(traced),
        "ONNX Runtime": lambda: torch.from_numpy(session.run(None, {"x": tokens.numpy()})[0]),
        "OpenVINO": lambda: torch.from_numpy(compiled(tokens.numpy())[0]),
    }
    expected = plain(tokens)
    seconds: dict[str, float] = {}
    for name, job in jobs.items():  # One at a time, since idle threads spin and slow the next.
        seconds |= time_in_turns({name: job}, 5)
        error = (job() - expected).norm() / expected.norm()
        ratio = seconds[name] / seconds["ours"]
        print(f"{name}: {1000 * seconds[name]:.0f} ms, {ratio:.2f} of ours; differs by {error:.0e}")


if __name__ == "__main__":
    main()
