"""A labelled file's points as a model sees them, with their features and labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from mv3dmae.datasets import AlignTo, InputPipeline
from mv3dmae.datasets.reading import ReadOptions
from mv3dmae.datasets.transforms.alignment import TEMPLATE_POINTS
from mv3dmae.errors import InputError, refusing_too_large
from mv3dmae.fileio.labels import UNLABELLED
from mv3dmae.fileio.mesh import sample_faces
from mv3dmae.fileio.own_labels import OwnLabels
from mv3dmae.models.descriptors.orientation import score_turns
from mv3dmae.models.point_features import features_by_tile
from mv3dmae.models.tasks.encoder_task import EncoderTask
from mv3dmae.structures import Prepared
from mv3dmae.structures.geometry import AXIS_TURNS, to_z_up
from mv3dmae.structures.input_spec import MESH_POINTS

MAX_TEMPLATES = 6


class Examples(NamedTuple):
    """Float16 features (n, F) of labelled points, and their labels (n,) in their file's order."""

    features: Tensor
    labels: np.ndarray


@torch.no_grad()
def examples_of(
    task: EncoderTask, prepared: Prepared, own: OwnLabels, most: int, path: Path
) -> Examples:
    """Describe about `most` of the labelled points that the model sees of one input."""
    labels = _seen_labels(prepared, own)
    if not len(labelled := np.flatnonzero(labels != UNLABELLED)):
        raise InputError(f"{path}: none of its points has a label.")
    wanted = np.zeros(len(labels), bool)
    wanted[np.random.default_rng(0).permutation(labelled)[:most]] = True
    points = prepared.inputs["points"].to(task.data_preprocessor.device)
    features, places = [], []
    with refusing_too_large(path):
        for index, tile in features_by_tile(task, points, prepared.inputs.get("surface"), wanted):
            kept = wanted[index.cpu().numpy()]
            features.append(tile[kept].half().cpu())
            places.append(index.cpu().numpy()[kept])
    return Examples(torch.cat(features), labels[np.concatenate(places)])


def _seen_labels(prepared: Prepared, own: OwnLabels) -> np.ndarray:
    """Give each of the model's points the commonest label (M,) of those that are nearest to it."""
    assert prepared.valid is not None
    count, mesh = len(prepared.inputs["points"]), own.geometry
    votes = np.zeros((count, len(own.names) + 1))
    if len(mesh.faces):
        # An object's points are among these samples, and a scene's are near some.
        samples, faces = sample_faces(mesh, MESH_POINTS if prepared.cells is None else 3 * count)
        labels = own.labels[faces] if own.per_face else _of_nearest_corner(own, samples, faces)
        seen = prepared.seen
        if prepared.cells is not None:
            samples = to_z_up(samples, prepared.up) - prepared.origin
            seen = prepared.inputs["points"][:, :3].numpy() / prepared.metres_per_unit
        votes[np.arange(count), labels[KDTree(samples).query(seen)[1]]] = np.inf
    of_rows = own.labels
    if own.per_face:
        of_rows = np.full(len(mesh.rows), UNLABELLED)
        of_rows[mesh.faces] = own.labels[:, None]
    rows = np.flatnonzero((of_rows != UNLABELLED) & prepared.valid)
    if prepared.cells is not None:
        owners = prepared.cells[rows]
    else:
        owners = KDTree(prepared.seen).query(mesh.rows[rows, :3], workers=-1)[1]
    np.add.at(votes, (owners, of_rows[rows]), 1)
    votes[:, UNLABELLED] = 0.5  # Any real vote wins.
    winners = votes.argmax(1)
    return np.where(winners == len(own.names), UNLABELLED, winners)


def _of_nearest_corner(own: OwnLabels, samples: np.ndarray, faces: np.ndarray) -> np.ndarray:
    corners = own.geometry.faces[faces]
    distances = np.linalg.norm(own.geometry.rows[corners, :3] - samples[:, None], axis=2)
    return own.labels[corners[np.arange(len(corners)), distances.argmin(1)]]


def templates_of(
    pipeline: InputPipeline, paths: Iterable[Path], upright: bool, **reading: Unpack[ReadOptions]
) -> list[Any]:
    """Return a few of one category's shapes for `AlignTo`, all lying alike and likely standing."""
    clouds: list[np.ndarray] = []
    for path in paths:
        try:
            points = pipeline.prepare(path, **reading).inputs["points"].numpy()
        except InputError:  # It is reported when its features are due.
            continue
        points = np.resize(points, (max(len(points), TEMPLATE_POINTS), 3))
        if clouds:
            templates = [[cloud[:TEMPLATE_POINTS] for cloud in clouds]]
            points = AlignTo(templates=templates, upright=upright)({"points": points})["points"]
        clouds.append(points)
        if len(clouds) == MAX_TEMPLATES:
            break
    turn = np.eye(3)
    if clouds and not upright:  # The 2D weights know things best the right way up.
        turn = AXIS_TURNS[np.argmax(sum(score_turns(cloud[:1024]) for cloud in clouds))]
    return [(cloud[:TEMPLATE_POINTS] @ turn).round(3).tolist() for cloud in clouds]
