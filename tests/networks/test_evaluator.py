"""The graph network in compiled code, against the same network in torch."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from omega_env import InputError, Position, make_agent, make_game
from omega_env.agents.network import evaluate
from omega_env.batching.planes import observer_for
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stored import Blueprint, Stored, write_stored
from omega_env.search import gumbel
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import ModelPredictor
from tests.networks.samples import GAMES, model_of, some_rows


@pytest.fixture
def in_torch_alone(monkeypatch):
    return lambda: monkeypatch.setattr(GraphNetwork, "_can_compile", lambda *_: False)


@pytest.mark.parametrize("planes", ["graph", "groups"])
@pytest.mark.parametrize("game", GAMES, ids=repr)
def test_it_agrees_with_torch_to_rounding(game, planes, in_torch_alone):
    model, rows = model_of(game, planes=planes), some_rows(game, 30)
    logits, win_probabilities = evaluate(model.predictor(), game, rows)
    in_torch_alone()
    expected = evaluate(ModelPredictor(model), game, rows)
    assert np.ptp(expected[1]) > 0.05
    np.testing.assert_allclose(logits, expected[0], atol=1e-4, rtol=1e-4)
    np.testing.assert_allclose(win_probabilities, expected[1], atol=1e-5)


@pytest.mark.parametrize(
    ("game", "width"), list(zip(GAMES, (16, 32, 48) * 2, strict=True)), ids=repr
)
@pytest.mark.parametrize("sight", ["graph", "groups"])
def test_its_gradients_agree_with_autograd_on_any_threads(game, width, sight, in_torch_alone):
    model = model_of(game, width, planes=sight)
    planes = torch.from_numpy(observer_for(game, sight).observations(some_rows(game, 40)))

    def gradients(threads):
        model.network.threads = threads
        outputs = torch.cat([part.flatten() for part in model(planes)[:3]])
        loss = outputs @ torch.arange(len(outputs)).sin()
        return torch.autograd.grad(loss, list(model.network.parameters()))

    compiled, threaded = gradients(1), gradients(3)
    in_torch_alone()
    for found, again, expected in zip(compiled, threaded, gradients(1), strict=True):
        assert torch.equal(found, again)
        assert (found - expected).abs().max() < 1e-3 * expected.abs().max()


def test_a_board_with_no_free_cell_has_finite_values():
    game = make_game("omega", size=2, shape="rhombus")
    full = Position.from_moves(game, range(4))
    planes = observer_for(game, "graph").observations(full.row[None])
    assert all(part.isfinite().all() for part in model_of(game)(torch.from_numpy(planes))[:3])


@pytest.mark.parametrize("game", [GAMES[0], GAMES[2], GAMES[4]], ids=repr)
@pytest.mark.parametrize("threads", ["1", "3"])
def test_the_compiled_search_finds_what_the_batched_one_does(game, threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    monkeypatch.setattr("omega_env.networks.predictor._CELLS_AT_ONCE", 7 * game.cells)
    predictor, rows, settings = (
        model_of(game).predictor(),
        some_rows(game, 12),
        gumbel.Settings(60, 8),
    )
    compiled = predictor.search(game, rows, consecutive_streams(0, 12, FOR_AGENTS), settings)
    streams = consecutive_streams(0, 12, FOR_AGENTS)
    batched = gumbel.search(
        game, rows, streams, lambda rows: predictor.evaluate(game, rows), settings
    )
    for found, expected in zip(compiled, batched, strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("game", [GAMES[0], GAMES[2]], ids=repr)
@pytest.mark.parametrize("simulations", [200, 777])
def test_threads_that_share_one_tree_find_what_one_thread_does(game, simulations, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    predictor, settings = model_of(game, 16, 1, "groups").predictor(), gumbel.Settings(simulations)
    for seed, row in enumerate(some_rows(game, 6)):
        streams = consecutive_streams(seed, 1, FOR_AGENTS)
        shared = predictor.search(game, row[None], streams.copy(), settings)
        alone = gumbel.search(
            game, row[None], streams, lambda rows: predictor.evaluate(game, rows), settings
        )
        for found, expected in zip(shared, alone, strict=True):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("game", [GAMES[0], GAMES[4]], ids=repr)
@pytest.mark.parametrize("room", [1000, 2**20])
def test_a_search_finds_the_same_whatever_the_cache_holds(game, room, monkeypatch):
    monkeypatch.setattr("omega_env.networks.predictor._CACHE_BYTES", room)
    predictor, rows = model_of(game, 16, 1).predictor(), some_rows(game, 6)

    def search(predictor, rows):
        streams = consecutive_streams(0, len(rows), FOR_AGENTS)
        return predictor.search(game, rows, streams, gumbel.Settings(60))

    first = search(predictor, rows)
    search(predictor, rows[::-1].copy())
    other = search(model_of(game, 32, 1).predictor(), rows)
    np.testing.assert_array_equal(search(predictor, rows).policy, first.policy)
    assert not np.array_equal(other.policy, first.policy)


def test_a_search_sends_a_network_in_python_whole_rounds_of_leaves():
    game = GAMES[0]
    predictor, sizes = model_of(game).predictor(), []

    def leaves(rows):
        sizes.append(len(rows))
        return predictor.evaluate(game, rows)

    streams = consecutive_streams(0, 1, FOR_AGENTS)
    gumbel.search(game, game.start()[None], streams, leaves, gumbel.Settings(24, 8))
    assert sizes == [1, 8, 4, 4, 2, 2, 2, 2]


def test_weights_that_have_diverged_still_play_legally():
    game = GAMES[0]
    model = model_of(game)
    with torch.no_grad():
        model.network.stem.fill_(torch.nan)
        model.network.queries.fill_(torch.nan)
    position = Position(game).play(0)
    for simulations in (0, 20):
        assert model.agent(simulations, 0).act(position) in position.legal_actions()


@pytest.mark.parametrize("planes", ["graph", "groups"])
def test_a_checkpoint_plays_another_board_without_torch(planes, tmp_path):
    model = model_of(make_game("omega", size=3), planes=planes)
    path = tmp_path / "mine.safetensors"
    write_stored(path, Stored(model.game, model.blueprint, model.arrays()))
    code = f"""
import sys; sys.modules["torch"] = None
import omega_env
position = omega_env.Position(omega_env.make_game("omega", size=6)).play(7)
print([omega_env.make_agent(name, 0).act(position) for name in ({str(path)!r}, {f"{path}:30"!r})])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    position = Position(make_game("omega", size=6)).play(7)
    agents = [pickle.loads(pickle.dumps(model.agent(count, 0))) for count in (0, 30)]
    assert done.stdout == f"{[agent.act(position) for agent in agents]}\n", done.stderr


@pytest.mark.parametrize(
    "options", [{"width": 32, "hops": 2}, {"hops": 2}, {"width": 40, "hops": 2}]
)
def test_weights_that_do_not_fit_are_neither_saved_nor_opened(options, tmp_path, monkeypatch):
    model, path = model_of(GAMES[0]), tmp_path / "mine.safetensors"
    write_stored(path, Stored(model.game, model.blueprint, model.arrays()))
    misfit = Stored(model.game, Blueprint("graph", options, "graph"), model.arrays())
    good, cause = path.read_bytes(), "weights do not fit|multiple of 16"
    with pytest.raises(InputError, match=f"cannot save.*({cause})"):
        write_stored(path, misfit)
    assert path.read_bytes() == good
    with monkeypatch.context() as unchecked:
        unchecked.setattr("omega_env.networks.stored._described", lambda *_: None)
        write_stored(path, misfit)
    with pytest.raises(InputError, match=cause) as refusal:
        make_agent(path)
    assert "damaged" not in str(refusal.value)


def test_a_width_that_fills_no_vector_is_refused():
    with pytest.raises(InputError, match="multiple of 16, not 40"):
        model_of(GAMES[0], width=40)


@pytest.mark.parametrize("game", [GAMES[0], GAMES[2], GAMES[4]], ids=repr)
def test_a_position_has_the_same_outputs_whatever_was_valued_before(game):
    """Nodes' rows are cached, in memory that networks of one shape share."""
    rows = some_rows(game, 150).repeat(2, axis=0)
    one = model_of(game, planes="groups").predictor()
    other = GraphPredictor({name: -array for name, array in one.arrays.items()}, game, "other")
    together = one.evaluate(game, rows)
    for at in np.random.default_rng(0).permutation(len(rows)):
        assert not np.array_equal(other.evaluate(game, rows[[at]])[0][0], together[0][at])
        for found, expected in zip(one.evaluate(game, rows[[at]]), together, strict=True):
            np.testing.assert_array_equal(found[0], expected[at])


def test_weights_that_change_in_place_give_new_outputs(in_torch_alone):
    model = model_of(GAMES[0])
    planes = torch.from_numpy(observer_for(GAMES[0], "graph").observations(some_rows(GAMES[0], 3)))
    with torch.no_grad():
        model(planes)
        model.network.stem.neg_()
        compiled = model(planes).logits
        in_torch_alone()
        torch.testing.assert_close(compiled, model(planes).logits, atol=1e-4, rtol=1e-4)
