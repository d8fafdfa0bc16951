import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from mv3dmae.models import SurfaceRenderer
from mv3dmae.models.renderers.surface_renderer import look_from, rasterize
from mv3dmae.ops.discs import fit_discs
from mv3dmae.ops.raster import draw_triangles
from mv3dmae.structures.surface import Surface


def surface_of(mesh, **more):
    return Surface(np.float32(mesh.vertices), np.int32(mesh.faces), **more)


@pytest.mark.parametrize("seed", range(4))
def test_triangles_match_a_ray_through_every_pixel(seed):
    rng, size = np.random.default_rng(seed), 24
    places = rng.uniform(-6, size + 6, (30, 3)).astype(np.float32)
    colours, faces = rng.random((30, 3), np.float32), np.arange(30, dtype=np.int32).reshape(-1, 3)
    drawn = draw_triangles(places, faces, colours, size)

    rows, columns = np.indices((size, size)) + 0.5
    pixels = np.stack([columns, rows, np.ones_like(rows)], -1)
    shares = np.stack([pixels @ np.linalg.inv(np.c_[places[f, :2], np.ones(3)]) for f in faces])
    depths = np.einsum("fhwc,fc->fhw", shares, places[faces, 2])
    depths[(shares < 0).any(-1)] = -np.inf
    np.testing.assert_allclose(drawn.nearness, depths.max(0), atol=1e-3)
    blends = np.einsum("fhwc,fck->fhwk", shares, colours[faces])
    expected = np.take_along_axis(blends, depths.argmax(0)[None, ..., None], 0)[0]
    covered = np.isfinite(drawn.nearness)
    np.testing.assert_allclose(drawn.colours[covered], expected[covered], atol=1e-3)


def test_a_fine_mesh_has_no_gaps_and_its_winding_does_not_matter():
    sphere = trimesh.creation.icosphere(5)
    buffers, _ = rasterize(surface_of(sphere), look_from(20, 10), 64, 1.0)
    radii = np.hypot(*(np.indices((64, 64)) + 0.5 - 32))
    assert np.isfinite(buffers.nearness[radii < 31.5]).all()
    assert not np.isfinite(buffers.nearness[radii > 32.5]).any()
    renderer = SurfaceRenderer(cameras=[(35, 25)], image_size=32)
    mixed = sphere.copy()
    mixed.faces = np.where(
        np.arange(len(mixed.faces))[:, None] % 2, mixed.faces, mixed.faces[:, ::-1]
    )
    pictures = [renderer.draw(surface_of(mesh)) for mesh in (sphere, mixed)]
    np.testing.assert_allclose(*pictures, atol=1e-4)


def test_a_picture_is_the_right_way_round_and_in_its_own_colours():
    box = trimesh.creation.box()
    colours = np.float32(box.vertices > 0)  # Red to the right, green above, blue in front.
    red, green, blue = SurfaceRenderer(cameras=[(0, 0)], image_size=32).draw(
        surface_of(box, colours=colours)
    )[0, :, 4:-4, 4:-4]
    assert (red.diff(dim=1) > 0).all() and (green.diff(dim=0) < 0).all() and blue.min() > 0.5


def test_a_dense_scan_looks_like_its_mesh():
    mesh = trimesh.creation.torus(0.7, 0.25)
    mesh.vertices = Rotation.from_rotvec([0.4, 0.2, 0]).apply(mesh.vertices)
    points, faces = trimesh.sample.sample_surface(mesh, 20_000, seed=0)
    normals = fit_discs(np.float32(points)).normals
    assert np.abs((normals * mesh.face_normals[faces]).sum(1)).mean() > 0.99
    renderer = SurfaceRenderer(cameras=[(0, 0)], image_size=64)
    scan, solid = renderer.draw(Surface(np.float32(points))), renderer.draw(surface_of(mesh))
    assert (scan - solid).abs().mean() < 0.04 < (1 - solid).mean() / 3
