"""Spares a process that answers one hook the work that imports do for a long life."""

import gc
import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any

_IS_FUNCTION = 1  # inspect.CO_OPTIMIZED, which the body of a module or a class lacks
_compile = re.compile


def start_quickly() -> None:
    """Before the rest of Sayso is imported. It changes the whole process, so is for no library."""
    gc.disable()  # the process ends within moments, and collecting only slows its imports
    re.compile = _compile_constants_late
    sys.meta_path.insert(0, _OwnModules)
    _import_msgspec_alone()


class _OwnModules:
    """Finds Sayso's modules where they are known to be, which saves a search for each of 250."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if not (path and name.startswith("sayso.")):
            return None
        file = f"{path[0]}/{name.rpartition('.')[2]}.py"
        if not os.access(file, os.R_OK):  # a package, which is found in the usual way
            return None
        spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
        spec.has_location = True
        return spec


class _LatePattern:
    """Modules define some 150 patterns, of which a call uses about 20."""

    def __init__(self, pattern: Any, flags: int) -> None:
        self._source = pattern, flags

    @cached_property
    def _compiled(self) -> re.Pattern[Any]:
        return _compile(*self._source)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # so that `re.match(this, text)` takes it
        return re.Pattern

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)


def _compile_constants_late(pattern: Any, flags: int = 0) -> Any:
    """A function that compiles a pattern may mean to check it, and so gets its error at once."""
    if not sys._getframe(1).f_code.co_flags & _IS_FUNCTION:
        return _LatePattern(pattern, flags)
    return _compile(pattern, flags)


def _import_msgspec_alone() -> None:
    """It works without typing_extensions, which with its own imports is a twentieth of the time."""
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]
