"""Readers' libraries that are too heavy for every install."""

from importlib.util import find_spec

from mv3dmae.errors import InputError


def require(package: str, extra: str) -> None:
    if not find_spec(package):
        raise InputError(
            f'reading it needs {package}. In the checkout, run: pip install ".[{extra}]"'
        )
