"""Finding the YAML presets. This needs none of the `train` extra."""

import os
from pathlib import Path

from omega_env._utils.errors import InputError, unknown

#: The presets to start from.
STARTERS = ("fast", "strong", "quickstart", "alphazero")


def presets() -> dict[str, Path]:
    """Each preset's file by its name: the starters first, and the recipes of our agents last."""
    packaged = Path(__file__).with_name("presets")
    # An editable install leaves them where the repository has them.
    folder = packaged if packaged.is_dir() else Path(__file__).parents[2] / "configs"
    files = [*sorted(folder.glob("*.yaml")), *sorted(folder.glob("recipes/*.yaml"))]
    found = {path.stem: path for path in files}
    return {name: found[name] for name in STARTERS} | found


def config_file(name: str | os.PathLike[str], beside: Path = Path()) -> Path:
    """The file of that name in the folder `beside`, or else the preset."""
    path = beside / os.path.expanduser(name)
    if path.is_file():
        return path
    if name in presets():
        return presets()[str(name)]
    if path.is_dir():
        raise InputError(f"{path} is a folder; to continue the run in it, add --resume")
    if path.suffix or len(Path(name).parts) > 1 or isinstance(name, Path):
        raise InputError(f"there is no config file {path}")
    raise unknown("preset", name, presets())
