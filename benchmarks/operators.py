"""Single operators beside their plain versions."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from mv3dmae.models import BackProjection, DepthRenderer
from mv3dmae.models.renderers.surface_renderer import Camera, look_from
from mv3dmae.models.tokenizers.transition_down import TransitionDown
from mv3dmae.ops import chamfer_distance, furthest_point_sample
from mv3dmae.ops.raster import draw_triangles
from mv3dmae.structures import PointLevel, Tokens

from .plain import dense_chamfer, dense_render, upsample_and_index
from .plain_points import PlainTransitionDown, looped_sample
from .timing import Comparison, Job, generated_clouds


def gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    x = x.detach().requires_grad_()
    function(x).square().sum().backward()
    assert x.grad is not None
    return x.grad


def depth_views(num_points: int) -> Comparison:
    points = generated_clouds(4, num_points)
    renderer = DepthRenderer().to(points.device).requires_grad_(False)
    plain = partial(dense_render, renderer, points)
    return Comparison(partial(renderer, points), {"dense 3D pooling": plain}, 1e-3, shapes=4)


def surface_views(subdivisions: int) -> Comparison:
    """Find what each pixel of two views shows, at twice 224; Embree builds its tree once."""
    import trimesh
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    mesh, side = trimesh.creation.icosphere(subdivisions), 448
    bumps = 0.8 + 0.1 * np.sin(9 * mesh.vertices).sum(1, keepdims=True) / 3
    vertices, faces = (mesh.vertices * bumps).astype(np.float32), mesh.faces.astype(np.int32)
    rotations = [look_from(35, 25), look_from(215, 25)]
    rows, columns = (np.indices((side, side)).reshape(2, -1) + 0.5) / side * 2 - 1
    starts = np.c_[columns, rows, np.full(side**2, 2)].astype(np.float32)
    rays = [(starts @ r.T, np.tile(-r[:, 2], (side**2, 1))) for r in rotations]

    def ours() -> Tensor:
        cameras = (Camera(rotation, 0, side / 2, side / 2) for rotation in rotations)
        places = (np.ascontiguousarray(camera.project(vertices)) for camera in cameras)
        depths = np.array([draw_triangles(p, faces, None, side).nearness for p in places])
        return torch.from_numpy(depths * 2 / side).nan_to_num(neginf=0).flatten()

    def embree() -> Tensor:
        TriangleMesh(scene := EmbreeScene(), vertices, faces)
        hits = [scene.run(origins, directions, output=1) for origins, directions in rays]
        depths = [np.where(hit["primID"] < 0, 0, 3 - hit["tfar"]) for hit in hits]
        return torch.from_numpy(np.concatenate(depths))

    return Comparison(ours, {"Embree": embree}, 0.01)


def chamfer() -> Comparison:
    a, b = generated_clouds(2, 8192).split(1)
    ours, plain = (
        partial(gradient, partial(distance, b), a) for distance in (chamfer_distance, dense_chamfer)
    )
    # The matrix comes from a product, whose rounding changes a few nearest neighbours.
    return Comparison(ours, {"dense matrix": plain}, 1e-2)


def farthest_points() -> Comparison:
    points = generated_clouds(1, 20_000)
    ours, plain = (
        partial(sample, points, 2048) for sample in (furthest_point_sample, looped_sample)
    )

    def chosen(job: Callable[[], Tensor]) -> Tensor:  # Rounding may swap two that nearly tie.
        return torch.zeros_like(points[..., 0]).scatter_(1, job(), 1.0)

    return Comparison(partial(chosen, ours), {"torch loop": partial(chosen, plain)}, 0.1)


def back_projection() -> Comparison:
    points = generated_clouds(1, 2048)
    renderer = DepthRenderer().to(points.device)
    encoded = torch.randn(1, 10, 197, 768, device=points.device)
    pixels = renderer.locate(points)[0]
    tokens = Tokens(encoded, encoded, encoded, renderer(points), pixels)
    ours = partial(BackProjection(embed_dims=768, num_views=10), tokens=tokens)

    def plain(x: Tensor) -> Tensor:
        return upsample_and_index(x[:, :, 1:], pixels, 224)

    baselines = {"upsample, then index": partial(gradient, plain, encoded)}
    return Comparison(partial(gradient, ours, encoded), dict(baselines), 1e-2)


def transition_down(dtype: torch.dtype) -> Comparison:
    points = generated_clouds(16, 1024)
    level = PointLevel(points, torch.randn(*points.shape[:2], 48).to(points).requires_grad_())
    downs = (TransitionDown(48, 96, 1, 16), TransitionDown(96, 192, 4, 16))

    def step(layers: nn.Module) -> Tensor:
        with torch.autocast(points.device.type, torch.bfloat16, dtype == torch.bfloat16):
            features = layers(level).features
        features.float().square().mean().backward()
        return features

    ours = nn.Sequential(*downs).to(points.device)
    baselines: dict[str, Job] = {}
    for name in ("plain", "as published"):
        layers = (PlainTransitionDown(down, as_published=name != "plain") for down in downs)
        baselines[name] = partial(step, nn.Sequential(*layers).to(points.device))
    return Comparison(
        partial(step, ours), baselines, 0.02 if dtype == torch.bfloat16 else 2e-3, dtype, 16
    )
