"""The configs that come with the package. Reading this list needs no torch."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent
DEFAULT_MODEL = "fast"


def config_folder() -> Path:
    """Return where the configs are: inside an installed package, or beside it in a checkout."""
    installed = PACKAGE / ".mim" / "configs"
    return installed.resolve() if installed.is_dir() else PACKAGE.parent / "configs"


def shipped_configs() -> dict[str, Path]:
    """Return the configs that come with the package, by name."""
    folder = config_folder()
    paths = sorted(folder.rglob("*.py"))
    return {path.stem: path for path in paths if "_base_" not in path.relative_to(folder).parts}


def named_models() -> dict[str, str]:
    """Describe the models that need no checkpoint, only 2D weights; the default is first."""
    ready = {name: path for name, path in shipped_configs().items() if path.parent.name == "ready"}
    names = sorted(ready, key=lambda name: name != DEFAULT_MODEL)
    return {name: ast.get_docstring(ast.parse(ready[name].read_bytes())) or "" for name in names}
