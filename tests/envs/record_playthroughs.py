"""Seeded games as text, which pin what each version of a game does.

A change that alters one needs a new `version` of that game. Then write its file with

    python -m tests.envs.record_playthroughs
"""

import zlib
from pathlib import Path

from omega_env.games import game_class, game_names
from tests.envs.tables import Aec, Single, variants

FOLDER = Path(__file__).parent / "playthroughs"
HEADING = "action, then the observer, die, checksums of planes and mask, and rewards after it"


def path_of(name):
    return FOLDER / f"{name}_v{game_class(name).version}.txt"


def _lines(kind, game, **options):
    table = kind(game, **options)
    yield f"\n{kind.__name__} {game.options} {options} shape {table.space.shape}"
    for step, view in enumerate(table.follow(table.reset(seed=0), seed=0)):
        action = game.action_names[table.action] if step else "reset"
        planes, mask = (zlib.crc32(array.tobytes()) for array in (view.observation, view.mask))
        rewards = " ".join(f"{round(paid, 3) + 0:g}" for paid in view.rewards.values())
        die = table.position().scene().die
        yield f"{action:5} {view.player} {die} {planes:08x} {mask:08x} {rewards}"
    final = table.position()
    yield f"board {''.join(map(str, final.board))} scores {final.scores()} winner {final.winner}"


def playthrough(name):
    default, *others = variants(name, 1)
    lines = [HEADING, *_lines(Aec, default)]
    lines += _lines(Single, default, opponent="greedy", flat=True, reward="margin")
    for game in others:
        lines += _lines(Aec, game, features=True, shaped=True)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in game_names():
        path_of(name).write_text(playthrough(name))
        print(f"wrote {path_of(name)}")
