"""The base colour of a glTF primitive at its vertices."""

import numpy as np

from mv3dmae.fileio.columns import lacks

from .gltf_data import GltfData, Json, extension
from .textures import texture_colours

COLOUR_ATTRIBUTES = ["COLOR_0", "TEXCOORD_0", "TEXCOORD_1"]
# A material's factor is linear light, and pictures are sRGB.
GAMMA = 2.2


def base_colours(file: GltfData, primitive: Json, attributes: Json) -> np.ndarray:
    """Return (N, 3): the vertices' own colours, or else their material's."""
    material = file.json["materials"][primitive["material"]] if "material" in primitive else {}
    metallic = material.get("pbrMetallicRoughness", {})
    glossy = extension(material, "KHR_materials_pbrSpecularGlossiness")
    texture = metallic.get("baseColorTexture") or glossy.get("diffuseTexture")
    factor = metallic.get("baseColorFactor") or glossy.get("diffuseFactor")
    own = attributes["COLOR_0"][:, :3] if "COLOR_0" in attributes else None
    if texture:
        return _texture(file, texture, attributes) * (1 if own is None else own)
    if own is not None:
        return own
    if not material:
        raise lacks("colours")
    return np.tile(np.power(factor or [1] * 3, 1 / GAMMA)[:3], (len(attributes["POSITION"]), 1))


def _texture(file: GltfData, use: Json, attributes: Json) -> np.ndarray:
    moved = extension(use, "KHR_texture_transform")
    uv = attributes[f"TEXCOORD_{moved.get('texCoord', use.get('texCoord', 0))}"]
    cos, sin = np.cos(moved.get("rotation", 0)), np.sin(moved.get("rotation", 0))
    uv = uv * moved.get("scale", 1) @ np.array([[cos, -sin], [sin, cos]]) + moved.get("offset", 0)
    texture = file.json["textures"][use["index"]]
    if "source" not in texture:
        texture = extension(texture, "EXT_texture_webp", "EXT_texture_avif", "KHR_texture_basisu")
    image = file.json["images"][texture["source"]]
    picture = file.linked(image["uri"]) if "uri" in image else bytes(file.view(image["bufferView"]))
    return texture_colours(picture, np.c_[uv[:, 0], 1 - uv[:, 1]])
