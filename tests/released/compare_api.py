"""Lists what today's code breaks of the API of commit f94cda3. `make lint` runs it."""

import importlib
import io
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import griffe

from tests.snippets import ROOT

RELEASE = "f94cda3"
PACKAGES = ("omega_env", "omega_training")


def load(root):
    loader = griffe.GriffeLoader(search_paths=[root, root / "training"], allow_inspection=False)
    for package in PACKAGES:
        loader.load(package, try_relative_path=False)
    return loader.modules_collection


def breakages(old, new):
    """Of the names in the module `old`'s `__all__`, and of their public members."""
    for name, member in old.members.items():
        member.public = name in old.exports  # griffe would count every submodule too
    found = griffe.find_breaking_changes(old, new)
    return [breakage.explain() for breakage in found if not breaks_no_call(breakage)]


def breaks_no_call(breakage):
    """Every class has `__init_subclass__`, and no caller names a function's `**kwargs`."""
    if breakage.kind is griffe.BreakageKind.PARAMETER_REMOVED:
        rest = griffe.ParameterKind.var_keyword
        still_takes = any(parameter.kind is rest for parameter in breakage.obj.parameters)
        return breakage.old_value.kind is rest and still_takes
    is_removed = breakage.kind is griffe.BreakageKind.OBJECT_REMOVED
    return is_removed and breakage.obj.name == "__init_subclass__"


def todays_path(module, today):
    """A module that has moved answers to its old path only when it is imported."""
    try:
        return today[module].path
    except KeyError:
        return importlib.import_module(module).__name__


def main():
    archive = ["git", "archive", "--format=zip", RELEASE, "omega_env", "training", "docs/api.md"]
    with tempfile.TemporaryDirectory() as folder:
        zipped = subprocess.run(archive, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        zipfile.ZipFile(io.BytesIO(zipped)).extractall(folder)
        api_page = Path(folder, "docs", "api.md").read_text(encoding="utf-8")
        released, today = load(Path(folder)), load(ROOT)
    modules = re.findall(r"^::: (\S+)", api_page, re.MULTILINE)
    found = {
        breakage
        for module in modules
        for breakage in breakages(released[module], today[todays_path(module, today)])
    }
    print("\n".join(sorted(found)) or f"The {len(modules)} public modules of {RELEASE} are intact.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
