"""The default scene of a glTF or GLB file, in its rest pose.

trimesh and Assimp misread quantised positions, and neither reads meshopt's compression.
"""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from mv3dmae.errors import InputError
from mv3dmae.fileio.columns import lacks
from mv3dmae.fileio.geometry import Extra, Geometry, Request
from mv3dmae.fileio.limits import check_mesh
from mv3dmae.fileio.mesh import Placed, assemble

from .gltf_colours import COLOUR_ATTRIBUTES, base_colours
from .gltf_data import DRACO, MESHOPT, GltfData, Json, extension
from .polygons import as_indices, fan, strip

TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = 4, 5, 6
INSTANCING = "EXT_mesh_gpu_instancing"
UNDERSTOOD = (DRACO, *MESHOPT, INSTANCING, "KHR_mesh_quantization")
_LOOKS = re.compile(r"material|texture|light|technique|animation|audio|xmp", re.IGNORECASE)
_IDENTITY = np.eye(4)[None]


def read_gltf(path: Path, request: Request) -> Geometry:
    return parse_gltf(path.read_bytes(), path, request.extra)


def parse_gltf(data: bytes, path: Path, extra: Extra | None) -> Geometry:
    """Read the content of the file at `path`."""
    file = GltfData(data, path)
    _check_understood(file.json)
    if "nodes" not in file.json:  # A library of meshes.
        file.json["nodes"] = [{"mesh": index} for index in range(len(file.json.get("meshes", ())))]
    nodes = file.json["nodes"]
    shown = [(i, nodes[i]) for i in _below(nodes, _shown_roots(file.json)) if "mesh" in nodes[i]]
    _check_size(file.json, [node for _, node in shown])

    world = _world_transforms(nodes)
    meshes: dict[tuple[object, ...], list[Geometry]] = {}
    parts: list[Placed] = []
    for index, node in shown:
        key = (node["mesh"], node.get("skin"), *node.get("weights", ()))
        if key not in meshes:
            meshes[key] = _read_mesh(file, node, world, extra)
        # A skin's joints place it, and its own node does not.
        transforms = _IDENTITY if "skin" in node else world[index] @ _instances(file, node)
        parts += [(part, transforms) for part in meshes[key]]
    return replace(assemble(parts, extra), metres_per_unit=1.0)


def _check_understood(json: Json) -> None:
    if not (version := str(json["asset"].get("version", "2"))).startswith("2"):
        raise InputError(f"glTF {version} cannot be read; export it as glTF 2")
    for name in json.get("extensionsRequired", ()):
        if name not in UNDERSTOOD and not _LOOKS.search(name):
            raise InputError(f"needs the extension {name}, which cannot be read")


def _roots(nodes: list[Json]) -> list[int]:
    children = {child for node in nodes for child in node.get("children", ())}
    return [index for index in range(len(nodes)) if index not in children]


def _shown_roots(json: Json) -> list[int]:
    if not json.get("scenes"):
        return _roots(json["nodes"])
    return json["scenes"][json.get("scene", 0)].get("nodes", [])


def _below(nodes: list[Json], roots: list[int]) -> list[int]:
    """List nodes depth first, so each after its parent."""
    found: dict[int, None] = {}
    waiting = roots[::-1]
    while waiting:
        if (index := waiting.pop()) in found:
            raise InputError(f"node {index} has two parents, or is its own ancestor")
        found[index] = None
        waiting += nodes[index].get("children", [])[::-1]
    return list(found)


def _world_transforms(nodes: list[Json]) -> np.ndarray:
    """Return (nodes, 4, 4)."""
    parts = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
    given = {name: [node.get(name, unset) for node in nodes] for name, unset in parts.items()}
    world = _compose(len(nodes), **{name: np.array(values) for name, values in given.items()})
    for index, node in enumerate(nodes):
        if "matrix" in node:
            world[index] = np.reshape(node["matrix"], (4, 4)).T
    for index in _below(nodes, _roots(nodes)):
        if children := nodes[index].get("children"):
            world[children] = world[index] @ world[children]
    return world


def _compose(count: int, **parts: np.ndarray) -> np.ndarray:
    """Return (count, 4, 4) from any of `translation`, `rotation` and `scale`."""
    from scipy.spatial.transform import Rotation

    transforms = _IDENTITY.repeat(count, axis=0)
    if count and "rotation" in parts:
        transforms[:, :3, :3] = Rotation.from_quat(parts["rotation"].astype(float)).as_matrix()
    if count and "scale" in parts:
        transforms[:, :3, :3] *= parts["scale"][:, None]
    if count and "translation" in parts:
        transforms[:, :3, 3] = parts["translation"]
    return transforms


def _instance_accessors(node: Json) -> dict[str, int]:
    attributes = extension(node, INSTANCING).get("attributes", {})
    return {name.lower(): index for name, index in attributes.items()}


def _instance_count(json: Json, node: Json) -> int:
    return max(
        (json["accessors"][i]["count"] for i in _instance_accessors(node).values()), default=1
    )


def _instances(file: GltfData, node: Json) -> np.ndarray:
    if not (accessors := _instance_accessors(node)):
        return _IDENTITY
    parts = {name: file.accessor(index) for name, index in accessors.items()}
    return _compose(_instance_count(file.json, node), **parts)


def _vertex_sets(mesh: Json) -> list[list[Json]]:
    """Group the primitives that share their vertices, as those of a mesh's materials may."""
    groups: dict[tuple[int, int | None], list[Json]] = {}
    for primitive in mesh["primitives"]:
        if "POSITION" in primitive["attributes"]:
            key = (
                primitive["attributes"]["POSITION"],
                extension(primitive, DRACO).get("bufferView"),
            )
            groups.setdefault(key, []).append(primitive)
    return list(groups.values())


def _check_size(json: Json, nodes: list[Json]) -> None:
    """Add up the declared counts of every instance, before anything is decoded."""
    copies: dict[int, int] = {}
    for node in nodes:
        copies[node["mesh"]] = copies.get(node["mesh"], 0) + _instance_count(json, node)
    vertices = faces = instances = 0
    for mesh, count in copies.items():
        for group in _vertex_sets(json["meshes"][mesh]):
            positions = group[0]["attributes"]["POSITION"]
            instances += count
            vertices += count * json["accessors"][positions]["count"]
            for primitive in group:
                corners = json["accessors"][primitive.get("indices", positions)]["count"]
                mode = primitive.get("mode", TRIANGLES)
                if mode >= TRIANGLES:
                    faces += count * (corners // 3 if mode == TRIANGLES else corners)
    check_mesh(vertices, faces, instances)


def _read_mesh(
    file: GltfData, node: Json, world: np.ndarray, extra: Extra | None
) -> list[Geometry]:
    mesh = file.json["meshes"][node["mesh"]]
    names = ["POSITION", *{"colours": COLOUR_ATTRIBUTES, "normals": ["NORMAL"], None: []}[extra]]
    if "skin" in node:
        names += ["JOINTS_0", "WEIGHTS_0", "JOINTS_1", "WEIGHTS_1"]
    parts = []
    for group in _vertex_sets(mesh):
        rows, faces = None, []
        for primitive in group:
            attributes, indices = file.primitive(primitive, names)
            count = len(attributes["POSITION"])
            indices = np.arange(count) if indices is None else as_indices(indices, count)
            faces.append(_triangles(indices, primitive))
            if rows is None:
                rows = _posed(file, node, primitive, attributes, world)
                rows = np.c_[rows, _extra(file, primitive, attributes, extra)] if extra else rows
            elif extra:
                rows[indices, 3:] = _extra(file, primitive, attributes, extra)[indices]
        assert rows is not None
        parts.append(Geometry(rows, np.concatenate(faces)))
    return parts


def _triangles(indices: np.ndarray, primitive: Json) -> np.ndarray:
    mode = primitive.get("mode", TRIANGLES)
    if mode < TRIANGLES:
        return np.empty((0, 3), np.int64)
    if mode == TRIANGLES or extension(primitive, DRACO):
        return indices.reshape(-1, 3)
    return {TRIANGLE_STRIP: strip, TRIANGLE_FAN: fan}[mode](indices)


def _extra(file: GltfData, primitive: Json, attributes: Json, extra: Extra) -> np.ndarray:
    if extra == "colours":
        return base_colours(file, primitive, attributes)
    if "NORMAL" not in attributes:
        raise lacks(extra)
    return attributes["NORMAL"]


def _posed(
    file: GltfData, node: Json, primitive: Json, attributes: Json, world: np.ndarray
) -> np.ndarray:
    """Return the positions (N, 3) after their morph targets and their skin."""
    positions = attributes["POSITION"].astype(np.float64)
    weights = node.get("weights") or file.json["meshes"][node["mesh"]].get("weights", ())
    for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
        if weight and "POSITION" in target:
            positions += weight * file.accessor(target["POSITION"]).astype(np.float64)
    if "JOINTS_0" not in attributes:
        return positions

    skin = file.json["skins"][node["skin"]]
    joints = world[skin["joints"]]
    if "inverseBindMatrices" in skin:
        inverse_binds = file.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
        joints = joints @ inverse_binds[: len(joints)].transpose(0, 2, 1)
    homogeneous = np.c_[positions, np.ones(len(positions))]
    skinned = np.zeros_like(positions)
    for index in (0, 1):
        if f"JOINTS_{index}" in attributes:
            bones, shares = attributes[f"JOINTS_{index}"], attributes[f"WEIGHTS_{index}"]
            for bone, share in zip(bones.T, shares.T, strict=True):
                skinned += np.einsum("n,nij,nj->ni", share, joints[bone, :3], homogeneous)
    return skinned
