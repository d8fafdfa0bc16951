"""Telling by its name whether a file in a user's folder holds a shape."""

import re
from pathlib import Path

from .photos import PHOTO_SUFFIXES
from .points import SHAPE_SUFFIXES


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


# These are listed with the shapes, so that each one without a reader fails by name.
FORMATS_3D = SHAPE_SUFFIXES.union(
    # Meshes and scenes
    _suffixes("3ds 3mf abc ac amf b3d b3dm blend c4d coff ctm dae drc fbx geo gts iv kmz lwo lxo"),
    _suffixes("ma max mb md2 md3 md5mesh mdl mesh ms3d noff pmx skp smf stla stlb u3d vrm vrml"),
    _suffixes("usd usda usdc usdz wrl wrz x x3d x3db x3dv xgl ztl"),
    # CAD and buildings
    _suffixes("3dm 3dxml brep catpart catproduct cgr dgn dwg dxf f3d fcstd iam ifc ifczip iges"),
    _suffixes("igs ipt jt nwd prc prt rfa rvt sab sat scad sldasm sldprt step stp stpz x_b x_t"),
    # Clouds and splats
    _suffixes("asc bpf e57 fls fws ksplat las laz pnts ptg ptx rcp rcs rdbx rxp sog splat spz"),
    _suffixes("xyb xyzi xyzn xyzrgb zfs"),
    # Volumes and simulation grids
    _suffixes("bdf mha mhd msh nas nii nrrd vdb vox vti vtk vtp vtu xdmf"),
)
COMPRESSED = _suffixes("7z bz2 gz rar xz zip zst")
# What lies beside shapes as a rule: materials, textures, labels, notes and programs.
COMPANIONS = frozenset(["", *PHOTO_SUFFIXES]).union(
    _suffixes("dds exr hdr ktx ktx2 mtl psd tga"),
    _suffixes("boxes json labels seg sqlite tsv xls xlsx xml yaml yml"),
    _suffixes("db doc docx htm html ini log md pdf rst rtf url"),
    _suffixes("ipynb onnx py sh toml"),
)
COMPANION_NAMES = re.compile(
    r"(read[ _-]?me|licen[cs]e[ _.-]).*\.txt"
    r"|(attribution|authors|changelog|copying|copyright|credits|licen[cs]e|notes)\.txt"
    r"|(classes|labels|metadata)\.(csv|txt)"
    r"|.*\.pred(_boxes)?\.ply|encoder\.pth",  # What `predict` and `index` write.
    re.IGNORECASE,
)


def is_companion(path: Path) -> bool:
    return path.suffix.lower() in COMPANIONS or bool(COMPANION_NAMES.fullmatch(path.name))


def is_unreadable_3d(path: Path) -> bool:
    """Say whether a file has a 3D format that no reader takes, as `a.fbx` and `a.ply.gz` do."""
    suffix = path.suffix.lower()
    if suffix in COMPRESSED:
        return Path(path.stem).suffix.lower() in FORMATS_3D
    return suffix in FORMATS_3D and suffix not in SHAPE_SUFFIXES
