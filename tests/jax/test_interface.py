"""What code written for Pgx relies on, conversions, and bad input."""

import pickle
import subprocess
import sys
import typing
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import omega_env.jax
from omega_env import InputError, Position, make_agent, make_game
from omega_env.games.omega import Omega
from omega_env.games.omega.jax_rules import OmegaRules
from tests.envs.tables import random_game

OMEGA = omega_env.jax.make("omega", size=3, pie_rule=True, reward="margin", shaped=True)
OOMW = omega_env.jax.make("oomw", size=3)
STEPS = {env: jax.jit(env.step) for env in (OMEGA, OOMW)}
both_games = pytest.mark.parametrize("env", STEPS, ids=lambda env: env.id)


@pytest.fixture
def key():
    return jax.random.key(0)


def state_after(moves):
    return OMEGA.from_position(Position.from_moves(OMEGA.game, moves))


@pytest.mark.slow
@both_games
def test_pgx_api_test_passes_but_for_its_closed_list_of_ids(env, monkeypatch):
    pgx = pytest.importorskip("pgx")
    checks = sys.modules[pgx.api_test.__module__]
    monkeypatch.setattr(checks, "EnvId", typing.Literal["omega", "oomw"])
    # Its own sampler fails on a single mask with today's JAX, for Pgx's games too.
    monkeypatch.setattr(checks, "act_randomly", lambda k, m: jax.random.categorical(k, jnp.log(m)))
    saved = []  # it would write to a fixed path
    monkeypatch.setattr(omega_env.jax.State, "save_svg", lambda s, _: saved.append(s.to_svg()))
    pgx.api_test(env, num=2, use_key=bool(env.game.faces))
    assert [picture.count("<title>") for picture in saved] == [1, 4]


@pytest.mark.slow
def test_the_auto_reset_of_pgx_starts_new_games(key):
    wrappers = pytest.importorskip("pgx.experimental.wrappers")
    step = wrappers.auto_reset(OMEGA.step, OMEGA.init)

    def play(state, key):
        state = step(state, state.legal_action_mask.argmax(), key)
        return state, state

    _, states = jax.lax.scan(play, OMEGA.init(key), jax.random.split(key, 32))
    assert np.flatnonzero(states.terminated).tolist() == [15, 31]
    np.testing.assert_array_equal(states.rewards[:16], states.rewards[16:])


def test_a_game_that_a_wrapper_has_truncated_stays_as_it_is(key):
    state = state_after([0, 1]).replace(truncated=jnp.bool_(True))
    after = STEPS[OMEGA](state, jnp.int32(0), key)
    assert after.to_position() == state.to_position()
    assert (after.truncated, after.terminated, after.rewards.any()) == (True, False, False)


@both_games
def test_play_goes_on_from_any_position_with_no_recompiling(env, key):
    moves, rolls = random_game(env.game, 0)
    position, rolls, step = Position(env.game), iter(rolls), STEPS[env]
    for move in moves:
        while position.needs_roll:
            position.roll(next(rolls))
        state = env.from_position(position)
        np.testing.assert_array_equal(state.to_position().row, position.row)
        after = step(state, jnp.int32(move), key)
        position.play(move, roll=False)
        np.testing.assert_array_equal(after.to_position().board, position.board)
        if not position.needs_roll:
            np.testing.assert_array_equal(after.to_position().row, position.row)
    assert env.from_position(position).terminated
    same_again = omega_env.jax.make(make_game(env.id, **env.game.options)).init(key)
    for state in (after, same_again, pickle.loads(pickle.dumps(after))):
        step(state, jnp.int32(0), key)
    assert step._cache_size() == 1


def test_groups_are_found_in_a_position_and_its_margin_is_paid_with_the_first_step(key):
    for seed in range(10):
        moves, _ = random_game(OMEGA.game, seed)
        rewards = STEPS[OMEGA](state_after(moves[:-1]), jnp.int32(moves[-1]), key).rewards
        scores = Position.from_moves(OMEGA.game, moves).scores()
        assert rewards[0] == pytest.approx(OMEGA.game.margin(*scores), abs=1e-5)


@pytest.mark.slow
def test_dice_are_fair_and_follow_the_key(key):
    env, games = omega_env.jax.make("oomw"), 30_000
    init = jax.jit(jax.vmap(lambda key: env.init(key)._table))
    tables = jax.device_get(init(jax.random.split(key, games)))
    # A 5 on the empty board is skipped, so the five other faces and both players share the start.
    shares = np.bincount(tables.player * 6 + tables.roll - 1).reshape(2, 6) / games
    np.testing.assert_allclose(shares, [[0.1, 0.1, 0.1, 0.1, 0, 0.1]] * 2, atol=0.007)
    assert np.mean(tables.turns > 0) == pytest.approx(1 / 6, abs=0.008)
    np.testing.assert_array_equal(init(jax.random.split(key, games)).roll, tables.roll)


def test_our_agents_play_from_a_state():
    state = state_after([0, 1, "swap"])
    assert state.legal_action_mask[make_agent("random", seed=0).act(state.to_position())]


def test_a_batch_is_drawn_side_by_side(tmp_path):
    batch = jax.tree.map(lambda *each: np.stack(each), *map(state_after, ([], [0], [0, 1])))
    batch.save_svg(tmp_path / "batch.svg")
    tiles = ElementTree.parse(tmp_path / "batch.svg").getroot()
    assert len({tile.get("transform") for tile in tiles}) == 3
    assert state_after([0]).to_svg() in batch.to_svg()
    with pytest.raises(InputError, match="to_positions"):
        batch.to_position()
    with pytest.raises(InputError, match="vmap"):
        OMEGA.step(batch, 0)
    with pytest.raises(InputError, match="cannot write"):
        batch.save_svg(tmp_path / "absent" / "batch.svg")


@pytest.mark.parametrize(
    ("action", "taken"),
    [
        (np.uint8(3), 3),
        ("a2", 1),
        (-(2**40) + 3, -1),
        (np.array(2**32 + 3), OMEGA.num_actions),
    ],
)
def test_an_action_from_the_host_is_not_wrapped_into_range(action, taken):
    assert OMEGA._checked_action(state_after([]), action) == taken


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda: omega_env.jax.make("omega", features=True),
            "only the planes plain, graph, groups",
        ),
        (
            lambda: omega_env.jax.make("omega", planes="features"),
            "only the planes plain, graph, groups",
        ),
        (lambda: omega_env.jax.make("omega", reward="margins"), "did you mean 'margin'"),
        (lambda: omega_env.jax.make("omega", sise=3), "did you mean 'size'"),
        (lambda: omega_env.jax.make("omega", opponent="random"), "no option 'opponent'"),
        (lambda: OMEGA.step(state_after([]), 1.0), "a whole number"),
        (lambda: OMEGA.step(state_after([]), True), "a whole number"),
        (lambda: OMEGA.step(state_after([]), None), "a whole number"),
        (lambda: OMEGA.step(state_after([]), jnp.zeros(2, int)), "one whole number"),
        (lambda: OMEGA.step(state_after([]), jnp.float32(1)), "one whole number"),
        (lambda: OMEGA.observe(state_after([]), 2), "player_id"),
        (lambda: OMEGA.init(jax.random.key(0), rolls=[1]), "no dice"),
        (lambda: OOMW.init(jax.random.key(0), rolls=[7]), "a roll must be"),
        (lambda: OOMW.step(state_after([]), 0), "the state is of Omega"),
        (lambda: OOMW.from_position(Position(OMEGA.game)), "a position of Oomw"),
        (lambda: OOMW.from_position(Position(OOMW.game)), "pass a random key"),
        (lambda: omega_env.jax.register_rules("omega", OmegaRules), "subclass of Game"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_an_outside_game_runs_once_it_has_rules(monkeypatch):
    class Twin(Omega):
        name = "twin"

    with pytest.raises(InputError, match="no JAX rules"):
        omega_env.jax.make(Twin(size=2))
    monkeypatch.setattr(omega_env._utils.registry, "_outsiders", [])  # so that no worker is sent it
    omega_env.jax.register_rules(Twin, OmegaRules)
    assert omega_env.jax.make(Twin(size=2)).from_position(Position(Twin(size=2))).env_id == "twin"


def test_jax_is_loaded_only_on_request_and_its_absence_is_explained():
    script = (
        "import sys, omega_env; omega_env.make_game('omega'); omega_env.make_game('oomw');"
        "assert 'jax' not in sys.modules; sys.modules['jax'] = None; import omega_env.jax"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "MissingExtraError: this needs jax, which comes with the 'jax' extra" in done.stderr
