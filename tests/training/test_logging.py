"""What a callback adds to a run: figures of its own, and changes to the weights."""

import csv
import math
import time

import numba
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import omega_training
from omega_env import InputError
from omega_training import Callback, open_run
from omega_training.runs import loop
from tests.training import own, runs


def calling(method, action):
    return type("Mine", (Callback,), {method: lambda self, run, *given: action(run, *given)})()


def logged(run, key):
    """The figure's values by step in the saved history, the CSV and TensorBoard."""
    with run.folder.table.open() as file:
        rows = list(csv.DictReader(file))
    events = EventAccumulator(str(run.folder.tensorboard)).Reload().Scalars(key)
    return [
        {row["steps"]: row[key] for row in open_run(run).history if key in row},
        {int(row["steps"]): float(row[key]) for row in rows if row[key]},
        {event.step: event.value for event in events},
    ]


def test_a_figure_reaches_the_history_the_csv_tensorboard_and_later_callbacks(tmp_path):
    def each_iteration(run, figures):
        gradient = torch.tensor([run.steps / 2], requires_grad=True)
        run.log({"mine/torch": gradient, "mine/numpy": np.float32(1.5), "mine/nan": math.nan})
        figures["mine/given"] = np.int64(figures.pop("steps"))
        figures["note"] = "for a tracker"
        run.history[-1]["mine/direct"] = np.ones(3, np.float32).mean()

    seen = []
    callbacks = [
        calling("on_iteration", each_iteration),
        calling("on_evaluation", lambda run, _: run.log({"mine/late": 7})),
        calling("on_iteration", lambda run, figures: seen.append(figures["mine/torch"])),
    ]
    first = runs.run(tmp_path / "run", "selfplay", callbacks, steps=128)
    run = omega_training.train(first, resume=True, overrides={"steps": 256}, callbacks=callbacks)
    expected = {"torch": [64, 128], "numpy": [1.5, 1.5], "given": [128, 256], "direct": [1, 1]}
    for name, values in (expected | {"late": [7, 7]}).items():
        assert logged(run, f"mine/{name}") == [dict(zip((128, 256), values, strict=True))] * 3
    assert seen == [64, 128]
    assert not {"mine/nan", "note"} & set(run.history[-1])


@pytest.mark.parametrize(
    ("method", "figures", "message"),
    [
        ("on_iteration", {"mine": "text"}, "one number under a name"),
        ("on_iteration", {"mine": np.ones(2)}, "one number under a name"),
        ("on_iteration", {3: 1}, "one number under a name"),
        ("on_iteration", 1.5, "takes a dict"),
        ("on_iteration", {"steps": 1}, "another name"),
        ("on_iteration", {"wins/random": 1}, "another name"),
        ("on_save", {"mine": 1}, "on_iteration or on_evaluation"),
    ],
)
def test_a_bad_figure_is_refused_and_the_run_is_saved(method, figures, message, tmp_path):
    callback = calling(method, lambda run, *_: run.log(figures))
    with pytest.raises(InputError, match=message):
        runs.run(tmp_path / "run", "selfplay", [callback], steps=128)
    assert open_run(tmp_path / "run").steps == 128


@pytest.mark.parametrize("raises", [False, True])
@pytest.mark.parametrize("checkpoint_every", [128, 256])
def test_nan_from_a_callback_is_never_saved(checkpoint_every, raises, tmp_path):
    def spoil(run, figures):
        if run.steps == 384:
            run.model.network.stem.data.fill_(math.nan)
            assert not raises

    callbacks = [calling("on_iteration", spoil)]
    with pytest.raises(InputError, match=r"a callback left NaN .* at step 384"):
        runs.run(tmp_path / "run", "selfplay", callbacks, checkpoint_every=checkpoint_every)
    run = open_run(tmp_path / "run")
    assert run.steps == 256
    assert run.model.network.stem.isfinite().all()


def test_the_seconds_leave_out_compiling(tmp_path, monkeypatch):
    iterate, elapsed = own.Drifting.iterate, []

    def compiling(self, steps, seed):
        started = time.perf_counter()
        numba.njit(lambda: 1)()
        elapsed.append(time.perf_counter() - started)
        return iterate(self, steps, seed)

    monkeypatch.setattr(own.Drifting, "iterate", compiling)
    monkeypatch.setattr(loop, "perf_counter", lambda: 1000.0 * len(elapsed))
    config = runs.SETTINGS["ppo"] | {"algorithm": "drift", "steps": 1}
    run = omega_training.train(config, tmp_path / "run")
    assert 1000 - elapsed[0] <= run.seconds < 1000
