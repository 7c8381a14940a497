"""Finding the YAML presets. This needs none of the `train` extra."""

import re
from pathlib import Path

from omega_env.errors import InputError, unknown

#: The presets to start from.
STARTERS = ("fast", "strong", "alphazero")

_SUPERSEDED = re.compile(r"^# Superseded by: (.+)", re.MULTILINE)


def presets() -> dict[str, Path]:
    """Each preset's file by its name, the starters first."""
    packaged = Path(__file__).with_name("presets")
    # An editable install leaves them where the repository has them.
    folder = packaged if packaged.is_dir() else Path(__file__).parents[2] / "configs"
    found = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    return {name: found[name] for name in STARTERS} | found


def summary(path: Path) -> str:
    """A preset's opening comment line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def successor(path: Path) -> str | None:
    """The arguments of `omega train` that do a superseded preset's job better."""
    found = _SUPERSEDED.search(path.read_text(encoding="utf-8"))
    return found[1] if found else None


def config_file(preset_or_file: str) -> Path:
    path = Path(preset_or_file)
    if path.is_file():
        return path
    if preset_or_file in presets():
        return presets()[preset_or_file]
    if path.is_dir():
        raise InputError(f"{path} is a folder; to continue the run in it, add --resume")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no config file {path}")
    raise unknown("preset", preset_or_file, presets())
