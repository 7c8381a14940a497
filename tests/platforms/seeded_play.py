"""Prints a digest of each kind of seeded play, which every platform must agree on.

It needs only the base install, and starts no process, since an emulated one cannot.
"""

import contextlib
import hashlib
import io
import platform
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import numpy as np

import omega_env
from omega_env.cli import main


def batch_steps(name, **options):
    batch = omega_env.make_batch(name, 64, reward="margin", **options)
    step = batch.reset(seed=1000)
    for turn in range(200):
        yield from (step.observation, step.action_mask, step.player, step.rewards.round(4))
        # Arithmetic, since NumPy's random streams may change between its releases.
        ranks = (np.arange(step.action_mask.size) * 7919 + turn) % 251 + 1
        step = batch.step((step.action_mask * ranks.reshape(64, -1)).argmax(axis=1))


def moves_of(agent_name):
    position = omega_env.Position(omega_env.make_game("omega"))
    agent = omega_env.make_agent(agent_name, seed=1000)
    while not position.is_over:
        yield position.play(agent.act(position)).board


def commands():
    with tempfile.TemporaryDirectory() as folder:
        out = str(Path(folder, "arena"))
        arena = ["arena", "random", "heuristic", "expert", "--games=2", "--workers=1", "--out", out]
        for command in (arena, *(["replay", out, f"--game={game}"] for game in (1, 4, 6))):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                assert main(command) == 0
            if command is not arena:  # which tells how long it took
                yield printed.getvalue().replace(out, "").encode()


PLAY = {
    "Omega batch": lambda: batch_steps("omega", size=7),
    "Oomw batch": lambda: batch_steps("oomw"),
    "expert": lambda: moves_of("expert"),
    "mcts": lambda: moves_of("mcts:50"),
    "commands": commands,
}


def digest_of(parts):
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else part.tobytes())
    return digest.hexdigest()[:12]


if __name__ == "__main__":
    versions = (f"{name} {metadata.version(name)}" for name in ("numba", "numpy"))
    print(sys.platform, platform.machine(), platform.python_version(), *versions, file=sys.stderr)
    for what, play in PLAY.items():
        print(f"{what}: {digest_of(play())}", flush=True)
