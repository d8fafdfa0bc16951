"""Train the network that guesses which way a shape stands and faces.

It learns from the training halves of the Princeton Shape Benchmark, whose files mostly stand on y
and face +z, and of ModelNet40, whose files stand on z.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from mv3dmae.datasets import Canonicalize
from mv3dmae.fileio import read_points
from mv3dmae.models.descriptors.orientation import WEIGHTS, describe_turns
from mv3dmae.structures.geometry import AXIS_TURNS, TO_Y_UP

MODELNET_PER_CLASS = 30
HIDDEN, DROPOUT, STEPS, BATCH = 64, 0.15, 2500, 64
# Added to the likelihoods, since many files stand or face some other way.
UP_NOISE, FRONT_NOISE = 0.03, 0.1


def example(points: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Describe y-up points after a random turn; mark the turns (24,) that stand, and that face."""
    turn = Rotation.random(rng=seed).as_matrix()
    posed = Canonicalize(pose="any", square_up=True)({"points": points @ turn, "frame": turn})
    whole = posed["frame"] @ AXIS_TURNS
    stands = np.isclose(whole[:, 1, 1], whole[:, 1, 1].max())
    front = np.where(stands, whole[:, 2, 2], -2).argmax()
    return describe_turns(posed["points"]), stands, np.arange(len(AXIS_TURNS)) == front


def train(described: Tensor, stands: Tensor, faces: Tensor, knows_front: Tensor) -> Any:
    torch.manual_seed(0)
    layers = nn.Linear(described.shape[2], HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1, bias=False)
    network = nn.Sequential(nn.Dropout(DROPOUT), *layers)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=STEPS)
    for rows in torch.randint(len(described), (STEPS, BATCH)):
        shares = network(described[rows])[..., 0].softmax(1)
        up = (shares * stands[rows]).sum(1)
        front = (shares * faces[rows]).sum(1) / (up + 1e-9)
        loss = -((up + UP_NOISE).log() + (front + FRONT_NOISE).log() * knows_front[rows]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.requires_grad_(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-root", type=Path, default=Path("data"))
    root = parser.parse_args().data_root
    clouds = [read_points(path) for path in sorted(root.glob("psb/train/*/*"))]
    knows_front = len(clouds)
    for folder in sorted(root.glob("modelnet40/*/train")):
        paths = sorted(folder.iterdir())[:MODELNET_PER_CLASS]
        clouds += [read_points(path) @ TO_Y_UP["z"] for path in paths]
    examples = [example(points, seed) for seed, points in enumerate(clouds)]
    described, stands, faces = (torch.from_numpy(np.array(x)) for x in zip(*examples, strict=True))
    mean = described.mean((0, 1))
    _, hidden, _, out = train(
        described - mean, stands, faces, torch.arange(len(faces)) < knows_front
    )
    bias = hidden.bias - hidden.weight @ mean
    np.savez_compressed(WEIGHTS, hidden=hidden.weight.T.half(), bias=bias, out=out.weight[0])


if __name__ == "__main__":
    main()
