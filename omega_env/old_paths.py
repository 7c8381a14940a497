"""Keeps the import paths of release 0.1 working after their modules have moved."""

import importlib
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "analysis.report": "reports.report",
    "arena.blame": "play.blame",
    "arena.pool": "workers.pool",
    "arena.pool_ray": "workers.cluster",
    "compiling.simd": "compiling.vectors",
    "core.arrays": "arrays",
    "core.batch": "batching.batch",
    "core.dispatch": "core.layout",
    "core.errors": "errors",
    "core.files": "files",
    "core.jit": "compiling.jit",
    "core.planes": "batching.planes",
    "core.records": "records.game_record",
    "core.rewards": "batching.rewards",
    "core.scene": "drawing.scene",
    "core.simd": "compiling.vectors",
    "render.svg": "drawing.svg",
}


class _OldPaths:
    """An import hook that answers for an old path with the module that has taken its place."""

    def __init__(self, moved: Mapping[str, str]) -> None:
        self._moved = moved

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._moved[module.__name__])


def keep_old_paths(package: str, moved: Mapping[str, str]) -> None:
    """`moved` gives each old path's new one, both relative to `package`."""
    paths = {f"{package}.{old}": f"{package}.{new}" for old, new in moved.items()}
    sys.meta_path.insert(0, _OldPaths(paths))
    # A module that was always loaded could be reached as an attribute, with no import of its own.
    for old, new in paths.items():
        if new in sys.modules and old.rpartition(".")[0] in sys.modules:
            importlib.import_module(old)
