"""Checking a config's keys and numbers against the signature of what it will build."""

import difflib
import inspect
import types
from collections.abc import Collection, Iterable
from typing import Annotated, Any, Union, get_args, get_origin

from mv3dmae.errors import InputError, suggest

# How alike a name must be to a known one to count as its misspelling.
TYPO_LIKENESS = 0.8
Parameters = dict[str, inspect.Parameter]


def parameters_of(factory: Any) -> tuple[Parameters, bool]:
    """Return the keywords that a class or function takes, and whether it takes any other too.

    A class that passes `**kwargs` on takes those of its bases.
    """
    found: Parameters = {}
    lineage = factory.__mro__[:-1] if inspect.isclass(factory) else ()
    constructors = [vars(owner)["__init__"] for owner in lineage if "__init__" in vars(owner)]
    for function in constructors or [factory]:
        parameters = inspect.signature(function).parameters.values()
        for p in parameters:
            if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) and p.name != "self":
                found.setdefault(p.name, p)
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            return found, False
        # Another library's class may use those keywords itself, as mmengine's EMAHook does.
        if not function.__module__.startswith("mv3dmae."):
            break
    return found, True


def default_arguments(factory: Any) -> dict[str, Any]:
    parameters = parameters_of(factory)[0].items()
    return {name: None if p.default is p.empty else p.default for name, p in parameters}


def check_names(names: Iterable[Any], known: Collection[str], path: str, *, closed: bool) -> None:
    """Refuse a name that is not `known`: any if the list is `closed`, else a likely typo."""
    for name in names:
        is_general = any(key.endswith(f"_{name}") for key in known)  # A variable, as `evaluator`.
        is_typo = difflib.get_close_matches(str(name), known, 1, TYPO_LIKENESS) and not is_general
        if name not in known and (closed or is_typo):
            raise InputError(f"Unknown config key {path}{name}. {suggest(name, known)}")


def check_number(value: Any, parameter: inspect.Parameter, path: str, *, ours: bool) -> None:
    """Refuse text in place of a number and, for this package's classes, a count out of range."""
    annotation = parameter.annotation
    is_union = get_origin(annotation) in (Union, types.UnionType)
    options = [
        o for o in (get_args(annotation) if is_union else [annotation]) if o is not type(None)
    ]
    if value is None or len(options) != 1:
        options = []
    if ours and options and (options[0] is int or get_origin(options[0]) is Annotated):
        least = 0 if options[0] is int else get_args(options[0])[1]
        if not (isinstance(value, int) and value >= least):
            raise InputError(f"{path} must be a whole number from {least}: {value!r}.")
    takes_number = type(parameter.default) in (int, float) or options == [float]
    if takes_number and isinstance(value, str) and "str" not in str(annotation):
        raise InputError(f"{path} must be a number: {value!r}.")
