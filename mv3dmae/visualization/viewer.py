"""The Open3D window."""

import math
import time
from collections.abc import Mapping

import numpy as np

from mv3dmae.errors import InputError, first_line
from mv3dmae.structures import Layer

from .scenes import CAMERA, box_wires, colour_of, point_colours

WITHOUT_A_WINDOW = "--show-dir writes pictures and PLY files without one."


def show_layers(layers: Mapping[str, Layer], name: str, seconds: float) -> None:
    """Show z-up layers side by side for `seconds`, or with 0 until the window is closed."""
    try:
        import open3d as o3d
    except (ImportError, OSError) as error:
        raise InputError(
            f"The window needs Open3D ({first_line(error)}); in the checkout, run: "
            f'pip install ".[viewer]". {WITHOUT_A_WINDOW}'
        ) from error
    vectors = o3d.utility.Vector3dVector
    window = o3d.visualization.Visualizer()
    if not window.create_window(f"{name}: {', '.join(layers)}", 1280, 720):
        raise InputError(f"Open3D found no display for its window. {WITHOUT_A_WINDOW}")
    for place, layer in enumerate(layers.values()):
        origin = layer.points.min(0) - (1.2 * place * np.ptp(layer.points[:, 0]), 0, 0)
        cloud = o3d.geometry.PointCloud(vectors(layer.points - origin))
        cloud.colors = vectors(point_colours(layer) / 255)
        window.add_geometry(cloud)
        if layer.boxes is not None and len(layer.boxes):
            vertices, labels, edges = box_wires(layer)
            wires = o3d.geometry.LineSet(
                vectors(vertices - origin), o3d.utility.Vector2iVector(edges)
            )
            wires.colors = vectors(colour_of(labels[edges[:, 0]]) / 255)
            window.add_geometry(wires)
    window.get_render_option().point_size = 2
    window.get_view_control().set_front(CAMERA.inv().apply((0, 0, 1)))
    window.get_view_control().set_up((0, 0, 1))
    deadline = time.monotonic() + (seconds or math.inf)
    while window.poll_events() and time.monotonic() < deadline:
        window.update_renderer()
        time.sleep(0.01)
    window.destroy_window()
