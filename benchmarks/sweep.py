"""Short runs of the default learner over games, boards and seeds. None may crash or diverge."""

import argparse
import importlib
import itertools
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import omega_training

GAMES: list[dict[str, Any]] = [
    {"name": "omega"},
    {"name": "omega", "size": 2},
    {"name": "omega", "size": 3, "pie_rule": True},
    {"name": "omega", "size": 3, "players": 4},
    {"name": "omega", "size": 8, "players": 3},
    {"name": "omega", "size": 10},
    {"name": "omega", "size": 3, "shape": "triangle"},
    {"name": "omega", "size": 16, "shape": "rhombus"},
    {"name": "oomw"},
    {"name": "oomw", "size": 3},
    {"name": "oomw", "shape": "grid"},
    {"name": "oomw", "max_turns": 3},
    {"name": "connect_four"},
    {"name": "connect_four", "rows": 4, "columns": 4},
    {"name": "othello"},
    {"name": "othello", "size": 4},
    {"name": "hex"},
    {"name": "hex", "size": 2},
]
#: The default's own batches; and tiny ones, whose many noisy updates are harder on the optimiser.
BATCHES: dict[str, dict[str, Any]] = {
    "default": {"steps": 16_384},
    "tiny": {"steps": 2048, "selfplay.boards": [{"games": 4}], "selfplay.batch_size": 16},
}
_QUICK = {"threads": 1, "evaluation": {"games": 2, "opponents": ["random"], "ladder": None}}


def _register_own_games(folder: Path) -> None:
    """Hex is the manual's own code, which needs a file to be compiled from."""
    page = Path(__file__).parents[1] / "docs" / "adding-a-game.md"
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    (folder / "hex_game.py").write_text("\n".join(blocks[:2]), encoding="utf-8")
    sys.path.append(str(folder))
    for module in ("hex_game", "examples.connect_four", "tests.testing.othello"):
        importlib.import_module(module)


def _failure(game: dict[str, Any], overrides: dict[str, Any]) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            omega_training.train(
                {"game": game} | _QUICK, folder, overrides=overrides, progress=False
            )
        except Exception as error:
            return f"{type(error).__name__}: {error}"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs of each game and batch")
    parser.add_argument("--longer", type=int, default=1, help="multiplies the steps of each run")
    args = parser.parse_args()
    runs, failures = list(itertools.product(GAMES, BATCHES, range(args.seeds))), 0
    with tempfile.TemporaryDirectory() as folder:
        _register_own_games(Path(folder))
        for game, batch, seed in runs:
            steps = args.longer * BATCHES[batch]["steps"]
            failure = _failure(game, BATCHES[batch] | {"steps": steps, "seed": seed})
            print(f"{game}, {batch} batches, seed {seed}: {failure or 'finished'}", flush=True)
            failures += failure is not None
    print(f"{failures} of {len(runs)} runs failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
