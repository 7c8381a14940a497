"""Training runs that take a moment."""

import hashlib

import yaml

import omega_training
from omega_env.cli import main
from omega_training.models.checkpoint import load_checkpoint
from omega_training.models.model import Model, make_blueprint

LEVEL = {"entropy_weight": 0.2, "win_share": 0.1}
_COMMON = {
    "game": {"size": 3},
    "threads": 1,
    "learning_rate": 2e-3,  # level, so that a short run is the start of a longer one
    "precision": "float32",
    "network": {"channels": 4, "blocks": 2},
    "evaluation": {"every": 256, "games": 4, "opponents": ["random"]},
}
SETTINGS = {
    "ppo": {
        **_COMMON,
        "steps": 512,
        "learning_rate": {0: 3e-3, 512: 1e-3},
        "ppo": {
            "envs": 8,
            "rollout_steps": 128,
            "batch_size": 64,
            "curriculum": [
                {"opponents": {"random": 1}},
                {"from_step": 256, "opponents": {"greedy": 1}},
            ],
            "self_play": {"share": 0.5, "pool": 2, "snapshot_every": 128},
        },
    },
    "alphazero": {
        **_COMMON,
        "algorithm": "alphazero",
        "steps": 512,
        "alphazero": {
            "boards": [{"games": 7}, {"games": 4, "options": {"size": 2}}],
            "games_at_once": 4,
            "simulations": 3,
            "warm_start": {"steps": 1, "simulations": 10},
            "replay_size": 150,
            "batch_size": 64,
            "reuse": 1,
        },
    },
    "selfplay": {
        **_COMMON,
        "algorithm": "selfplay",
        "steps": 512,
        "network": {"name": "graph", "options": {"width": 16, "hops": 1}},
        "selfplay": {"boards": [{"games": 16}], "rollout": 8, "batch_size": 64, **LEVEL},
    },
}


def board_model(game, **options):
    return Model.build(game, make_blueprint("board", options, None))


def run(folder, algorithm="ppo", callbacks=(), **overrides):
    """A small run from Python. `__` in a key stands for a dot."""
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    return omega_training.train(
        SETTINGS[algorithm], folder, overrides=overrides, callbacks=callbacks, workers=1
    )


def arguments(folder, algorithm, *overrides):
    """The command line of a small run in `folder`."""
    config = folder.with_name(f"{folder.name}.yaml")
    config.write_text(yaml.safe_dump(SETTINGS[algorithm]))
    workers = ["--workers", "1"] if algorithm == "alphazero" else []
    sets = [f"--set={override}" for override in overrides]
    return ["train", str(config), "--out", str(folder), *workers, *sets]


def train(folder, algorithm, *overrides):
    assert main(arguments(folder, algorithm, *overrides)) == 0
    return folder


def resume(folder, *overrides):
    is_alphazero = "algorithm: alphazero" in (folder / "config.yaml").read_text()
    sets = [f"--set={override}" for override in overrides]
    return main(["train", str(folder), "--resume", *sets, *["--workers", "1"] * is_alphazero])


def contents(folder):
    """Everything in a run's latest checkpoint that later training depends on."""
    latest = load_checkpoint(folder / "latest.safetensors", with_state=True)
    tensors = latest.network.state_dict() | latest.state
    return latest.steps, {name: _digest(tensor) for name, tensor in tensors.items()}


def _digest(tensor):
    return hashlib.sha256(tensor.numpy().tobytes()).hexdigest()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def within(part, whole):
    """Whether `whole` has every value of `part`, at any depth. A schedule is one value."""
    if not isinstance(part, dict) or all(str(key).isdecimal() for key in part):
        return part == whole
    return all(within(value, whole[key]) for key, value in part.items())
