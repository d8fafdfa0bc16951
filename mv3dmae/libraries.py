"""Reaching other OpenMMLab libraries' registries and configs, and letting them reach ours."""

import importlib
import pkgutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from mmengine.config import Config
from mmengine.utils import import_modules_from_strings

from mv3dmae.catalogue import config_folder
from mv3dmae.errors import InputError

SCOPE = "mv3dmae"


@cache
def import_library(scope: str) -> None:
    """Import an installed library's registries, if it has any."""
    if scope in (SCOPE, "mmengine") or not scope.isidentifier():
        return
    from mv3dmae import scene_support  # It needs torch, which reading a config does not.

    if scope == "mmdet3d":
        scene_support.import_mmdet3d("registry")
    elif (folder := _folder_of(scope)) and any(folder.glob("registry*")):
        scene_support.stand_in_for_operators()
        importlib.import_module(f"{scope}.registry")


def import_custom_modules(imports: str | list[str], **options: bool) -> None:
    """Follow a config's `custom_imports`, which may name modules that need mmcv's operators."""
    for name in [imports] if isinstance(imports, str) else imports:
        if "." in name:
            import_library(name.partition(".")[0])
    import_modules_from_strings(imports, **options)


def package_config(name: str) -> Path:
    """Return the file that `PACKAGE::FOLDER/FILE.py` names."""
    package, _, inner = name.partition("::")
    if package == SCOPE:
        path = config_folder() / inner
    elif folder := _folder_of(package):
        path = folder / ".mim" / "configs" / inner
    else:
        import_library(package)  # For mmdet3d, this says how to install it.
        raise InputError(f"{name}: {package} is not installed.")
    if not path.is_file():
        raise InputError(f"{name}: {package} has no such config.")
    return path


def allow_package_bases() -> None:
    """Replace mmengine's way to find `PACKAGE::` bases.

    It needs `pkg_resources`, which setuptools has dropped, and knows only OpenMMLab's packages.
    """

    def find_base(name: str, child: str) -> tuple[str, str | None]:
        if "::" in name:
            path, package = package_config(name), name.partition("::")[0]
            import_library(package)  # A stock runner would import it with no operators served.
            return str(path), package
        return str(Path(child).parent / name), None

    Config._get_cfg_path = staticmethod(find_base)


def restore_find_loader() -> None:
    """mmengine and mmcv look for mmcv's operators with a function that Python 3.14 removed."""

    def find_loader(name: str) -> object:
        spec = find_spec(name)
        return spec and spec.loader

    vars(pkgutil).setdefault("find_loader", find_loader)


def _folder_of(package: str) -> Path | None:
    spec = find_spec(package) if package.isidentifier() else None
    return (
        Path(spec.origin).parent
        if spec and spec.submodule_search_locations and spec.origin
        else None
    )
