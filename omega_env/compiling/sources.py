"""A digest of all the source that a compiled function can reach through imports."""

import ast
import contextlib
import functools
import hashlib
import itertools
import os
import re
import secrets
import sys
from collections.abc import Callable, Iterator
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

#: The top-level packages and modules that define compiled functions, whose imports are followed.
#: So is any other that lies outside Python's own folders, since it may hold constants.
compiled_packages = {"omega_env"}
_first_specs: dict[str, object] = {}  # `importlib.reload` gives a module a new one
_reloaded: set[str] = set()

_LIBRARY = re.compile(rf"^{re.escape(os.path.dirname(os.__file__))}|(site|dist)-packages")
_DEFINITION = re.compile(rb"^(@|def |class )", re.MULTILINE)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _file_of(module: str) -> Path | None:
    """By its path, since a module may not be loaded yet when another refers to it."""
    top, *inner = module.split(".")
    loaded = sys.modules.get(top)
    if hasattr(loaded, "__path__"):
        bases = [Path(folder, *inner) for folder in getattr(loaded, "__path__", ())]
        files = [file for base in bases for file in (base / "__init__.py", Path(f"{base}.py"))]
    else:
        files = [] if inner else [Path(getattr(loaded, "__file__", None) or "")]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)


def _is_followed(module: str) -> bool:
    top = module.partition(".")[0]
    if top in compiled_packages:
        return True
    loaded = sys.modules.get(top)
    places = getattr(loaded, "__path__", None) or [getattr(loaded, "__file__", None)]
    return any(place and not _LIBRARY.search(place) for place in places)


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    """What a module may import as it loads. Compiled code cannot see a function's own imports."""
    if isinstance(node, ast.Import):
        for alias in node.names:  # `import a.b` gives access to `a` as well
            yield from itertools.accumulate(alias.name.split("."), "{}.{}".format)
    elif isinstance(node, ast.ImportFrom):
        origin = resolve_name("." * node.level + (node.module or ""), package)
        yield origin
        yield from (f"{origin}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.FunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, package)


@functools.cache
def _read(file: Path, module: str) -> tuple[bytes, tuple[str, ...]]:
    """A module's source, and the modules that it imports."""
    source = file.read_bytes()
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    if module == "__main__":
        package = sys.modules[module].__package__ or ""
    # Parsing whole files would slow every start, so first try the part that holds the imports.
    rest = _DEFINITION.search(source, source.rfind(b"import"))
    for part in (source[: rest.start()] if rest else source, source):
        with contextlib.suppress(SyntaxError, ImportError):
            return source, tuple(_imports(ast.parse(part), package))
    return source, ()  # a module that cannot load has no code in any kernel


@functools.cache
def _sources_from(root: str) -> dict[str, bytes]:
    sources: dict[str, bytes] = {}
    seen, pending = {root}, [root]
    while pending:
        module = pending.pop()
        if _is_followed(module) and (file := _file_of(module)):
            sources[module], imported = _read(file, module)
            pending += set(imported) - seen
            seen.update(imported)
    return sources


@functools.cache
def _digest_from(root: str) -> str:
    return digest(*sorted(_sources_from(root).items()))


def note_compiled(function: Callable[..., Any]) -> None:
    name = function.__module__
    compiled_packages.add(name.partition(".")[0])
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if _first_specs.setdefault(name, spec) is not spec:
        _reloaded.add(name)


def stamp_of(function: Callable[..., Any]) -> str:
    """Changes whenever the function's code can have. Call it at import, before any later edit."""
    note_compiled(function)
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    has_source = file == function.__code__.co_filename and _sources_from(function.__module__)
    if has_source and _reloaded.isdisjoint(_sources_from(function.__module__)):
        return _digest_from(function.__module__)
    # Typed into a notebook, or reloaded since its source was read: no cached copy can be trusted.
    return secrets.token_hex(8)
