"""The folder of `omega train --seeds`: a run for each seed, and a plan that lists them."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from omega_env._utils.errors import InputError, refuse_newer, whole_number
from omega_env._utils.files import read_text, write_atomically

FORMAT_VERSION = 1
MAX_SEEDS = 1000

_MAX_PLAN_BYTES = 2**20
_RUN_NAME = re.compile(r"seed-(0|[1-9]\d*)", re.ASCII)


class Plan(NamedTuple):
    seeds: list[int]
    config: dict[str, Any]  # for the seeds that have yet to start


class SeedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan = path / "seeds.json"
        self.stop = path / ".stop"  # while this exists, every seed is to save and end

    def run(self, seed: int) -> Path:
        return self.path / f"seed-{seed}"

    def seeds(self) -> list[int]:
        """Those that the plan lists, and any others that have a folder."""
        names = (_RUN_NAME.fullmatch(entry.name) for entry in self.path.glob("seed-*"))
        planned = self.read_plan().seeds if self.plan.exists() else []
        return sorted({*planned, *(int(name[1]) for name in names if name)})

    def write_plan(self, seeds: list[int], config: Mapping[str, Any]) -> None:
        fields = {"format": FORMAT_VERSION, "seeds": seeds, "config": config}
        write_atomically(self.plan, (json.dumps(fields, indent=2) + "\n").encode())

    def read_plan(self) -> Plan:
        text = read_text(self.plan, "the plan", _MAX_PLAN_BYTES)
        try:
            fields = json.loads(text)
            refuse_newer("it has format", fields["format"], FORMAT_VERSION)
            return Plan(checked_seeds(fields["seeds"]), dict(fields["config"]))
        except InputError as error:
            raise InputError(f"{self.plan}: {error}") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{self.plan} is damaged: it lists no seeds and config") from None


def refuse_seeds(path: Path) -> None:
    """Where one run is wanted."""
    folder = SeedFolder(path)
    if seeds := folder.seeds():
        raise InputError(
            f"{path} is a folder of seeds; name one of its runs, as {folder.run(seeds[0])}, "
            "or give it to omega compare or omega arena"
        )


def checked_seeds(seeds: object) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise InputError(f"seeds must be a list, as [0, 1, 2], not {seeds!r}")
    firsts = zip(range(MAX_SEEDS + 1), seeds, strict=False)
    listed = [whole_number("a seed", seed, 0, 2**63 - 1) for _, seed in firsts]
    if not 0 < len(listed) <= MAX_SEEDS or len(set(listed)) < len(listed):
        raise InputError(f"name from 1 to {MAX_SEEDS:,} seeds, each once, as in --seeds 0 1 2")
    return listed
