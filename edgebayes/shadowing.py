"""Reaching the packages `train`, `convert` and `benchmarks` when a user's files have those names.

Python searches a script's own folder first, so a `train.py` there hides the installed package.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("benchmarks", "convert", "train")

_lock = threading.Lock()
_callers = 0
_shadowed: list[str] = []
_set_aside: dict[str, ModuleType] = {}


@contextmanager
def own_packages() -> Iterator[None]:
    """Make those names import our packages inside the block, and the user's own again after it.

    It does nothing unless one of them is hidden. Blocks may nest, or overlap between threads.
    """
    global _callers
    with _lock:
        _callers += 1
        if _callers == 1:
            _shadowed[:] = filter(_is_shadowed, PACKAGES)
            _swap_modules()
            for name in set(_shadowed) - sys.modules.keys():
                _load(name)
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _swap_modules()


def _is_shadowed(name: str) -> bool:
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        origin = getattr(find_spec(name), "origin", None)
    return origin is None or Path(origin).resolve() != ROOT / name / "__init__.py"


def _swap_modules() -> None:
    """Exchange the imported modules of the shadowed names with those that were set aside."""

    def taken_from(modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        names = [name for name in list(modules) if name.partition(".")[0] in _shadowed]
        return {name: modules.pop(name) for name in names}

    leaving, returning = taken_from(sys.modules), taken_from(_set_aside)
    sys.modules.update(returning)
    _set_aside.update(leaving)


def _load(name: str) -> None:
    spec = PathFinder.find_spec(name, [str(ROOT)])
    assert spec and spec.loader
    sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
