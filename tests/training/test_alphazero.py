"""AlphaZero's value targets, its ring, and self-play that runs one iteration ahead."""

import contextlib
import threading
import tracemalloc

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, Position, make_game
from omega_training.algorithms import alphazero
from omega_training.algorithms.alphazero import (
    AlphaZero,
    Examples,
    ReplayBuffer,
    Task,
    play_games,
)
from omega_training.models.checkpoint import load_checkpoint, save_checkpoint
from omega_training.runs import trainer
from tests.training import runs


def portable(game, seed=0):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = runs.board_model(game, channels=4, blocks=1)
        for parameter in model.network.parameters():
            torch.nn.init.normal_(parameter, std=0.3)
    return omega_training.Setup(None, model, None).for_workers()


def lambda_return(estimates, exact, result, blend):
    """The mean of all n-step returns, weighted by λ. An exact value ends the sum, as a result."""
    if any(exact):
        estimates, result = estimates[: exact.index(True)], estimates[exact.index(True)]
    partial = sum((1 - blend) * blend**n * estimate for n, estimate in enumerate(estimates))
    return partial + blend ** len(estimates) * result


@pytest.mark.parametrize("value_lambda", [0, 0.3, 0.8])
@pytest.mark.parametrize(
    ("options", "solved", "has_network"),
    [({"players": 3}, 0, True), ({"pie_rule": True}, 7, True), ({}, 0, False)],
)
def test_value_targets_are_lambda_returns(options, solved, has_network, value_lambda, monkeypatch):
    game, label, seen = make_game("omega", size=3, **options), alphazero._label, []
    monkeypatch.setattr(alphazero, "_label", lambda *given: seen.extend(given) or label(*given))
    settings = AlphaZero(
        value_lambda=value_lambda,
        solved_actions=solved,
        simulations=4,
        warm_start={"simulations": 9},
    )
    examples = play_games(Task(game, 4, 1, settings, portable(game) if has_network else None))
    _, steps, ends = seen
    blend = value_lambda if has_network else (1 + value_lambda) / 2
    assert any(step.is_exact.any() for step in steps) == bool(solved)

    expected = []
    for number, step in reversed(list(enumerate(steps))):
        for index, row in zip(step.games, step.rows, strict=True):
            later = [(s, s.games.tolist().index(index)) for s in steps[number:] if index in s.games]
            target = lambda_return(
                [s.found.win_probabilities[at] for s, at in later],
                [bool(s.is_exact[at]) for s, at in later],
                np.eye(game.players)[Position(game, ends[index]).winner],
                blend,
            )
            expected.append(np.roll(target, -Position(game, row).player))
    np.testing.assert_allclose(examples.shares, expected, atol=1e-3)


def numbered(first, count, width=2):
    return Examples(*[np.arange(first, first + count).repeat(width).reshape(count, width)] * 5)


def test_the_ring_is_a_list_cut_to_its_latest_and_restores_to_the_same_samples():
    rng, ring, added = np.random.default_rng(0), ReplayBuffer(20), 0
    for count in [3, 17, 1, 45, *rng.integers(1, 25, size=20)]:
        ring.add(numbered(added, count))
        added += count
        latest = np.arange(added)[-20:]
        assert ring.state()["policy"][:, 0].tolist() == latest.tolist()
        restored = ReplayBuffer(20)
        restored.restore(ring.state())
        drawn = latest[np.random.default_rng(1).integers(len(latest), size=50)]
        for buffer in (ring, restored):
            assert (buffer.sample(50, np.random.default_rng(1)).colours[:, 0] == drawn).all()


def test_adding_to_the_ring_does_not_copy_it():
    ring, new = ReplayBuffer(10_000), numbered(0, 10, width=20)
    ring.add(full := numbered(0, 10_000, width=20))
    tracemalloc.start()
    try:
        ring.add(new)
        assert tracemalloc.get_traced_memory()[1] < full.rows.nbytes / 10
    finally:
        tracemalloc.stop()


def test_each_task_is_played_by_its_own_weights():
    game, settings = make_game("omega", size=3), AlphaZero(simulations=2, solved_actions=0)
    first, second = (Task(game, 2, 0, settings, portable(game, seed)) for seed in (0, 1))
    before, other = play_games(second), play_games(first)
    np.testing.assert_array_equal(play_games(second).policy, before.policy)
    assert not np.array_equal(other.policy, before.policy)


def test_games_are_played_by_the_weights_of_one_iteration_before(tmp_path, monkeypatch):
    players, learnt = [], []

    class Watch(omega_training.Callback):
        def on_iteration(self, run, figures):
            learnt.append(run.model.arrays()["stem.bias"].tolist())

        def on_start(self, run):
            self.on_iteration(run, {})

    def play(task):
        players.append(task.weights.weights["stem.bias"].tolist())
        return play_games(task)

    monkeypatch.setattr(alphazero, "play_games", play)
    boards = {"alphazero__boards": [{"games": 4}], "alphazero__warm_start": {"steps": 0}}
    runs.run(tmp_path / "run", "alphazero", [Watch()], steps=256, **boards)
    assert learnt[0] != learnt[1] != learnt[2] != learnt[3]
    assert players == [learnt[0], learnt[0], learnt[1], learnt[2]]


def test_the_next_round_is_under_way_during_learning_and_a_stop_abandons_it(tmp_path, monkeypatch):
    began, abandoned = threading.Event(), threading.Event()

    class Pool:
        """Plays the first round, and holds the second until it is told to stop."""

        workers, calls = 2, 0

        def map_unordered(self, function, tasks, stop):
            self.calls += 1
            if self.calls == 1:
                yield from map(function, reversed(tasks))
            else:
                began.set()
                if stop.wait(60):
                    abandoned.set()

    class Stop(omega_training.Callback):
        def on_iteration(self, run, figures):
            return False

    def losses(*given, real=alphazero.losses):
        assert began.wait(60)
        return real(*given)

    alone = runs.run(tmp_path / "alone", "alphazero", [Stop()])
    monkeypatch.setattr(alphazero, "losses", losses)
    monkeypatch.setattr(alphazero, "_give_way", lambda: None)
    monkeypatch.setattr(trainer, "open_pool", lambda *_: contextlib.nullcontext(Pool()))
    spread = runs.run(tmp_path / "spread", "alphazero", [Stop()])
    assert abandoned.is_set()
    assert runs.contents(spread.path) == runs.contents(alone.path)


@pytest.mark.parametrize(
    ("key", "damage", "message"),
    [
        ("replay/0/rows", lambda rows: rows + 99, "not a legal position"),
        ("lagged/stem.bias", lambda bias: bias[1:], "of another network"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(key, damage, message, tmp_path):
    run = runs.run(tmp_path / "run", "alphazero", steps=1)
    latest = load_checkpoint(run.path / "latest.safetensors", with_state=True)
    latest.state[key] = damage(latest.state[key])
    save_checkpoint(run.path / "latest.safetensors", latest)
    with pytest.raises(InputError, match=message):
        omega_training.train(run.path, resume=True, overrides={"steps": 256}, workers=1)
