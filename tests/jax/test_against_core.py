import itertools

import jax
import numpy as np
import pytest

import omega_env.jax
from omega_env import Position, make_game
from omega_env.games.omega.rules import LARGEST_SIZE
from tests.jax.lockstep import check, random_script

MARGIN, SHAPED = {"reward": "margin"}, {"shaped": True}
REWARDS = [{}, MARGIN, SHAPED, MARGIN | SHAPED]
RING = "\n".join(["....##", ".....#", "..##..", "#.....", "##....", ""])
HOLED = "\n".join([".....", ".....", "...#.", ".....", ""])


def case(name, game_options, options, *marks):
    game = make_game(name, **game_options)
    words = (f"{key}={value}" for key, value in (game_options | options).items())
    label = " ".join([name, *(word.split("=")[0] if "\n" in word else word for word in words)])
    return pytest.param(game, options, id=label, marks=marks)


QUICK = [
    case("omega", {"size": 3, "pie_rule": True}, MARGIN | SHAPED),
    case("oomw", {}, MARGIN),
]
WIDE = [
    *(
        case("omega", {"shape": shape, "size": size, "players": players}, reward, pytest.mark.slow)
        for ((shape, size), players), reward in zip(
            itertools.product(LARGEST_SIZE.items(), (2, 3, 4)), itertools.cycle(REWARDS)
        )
    ),
    case("omega", {"board_map": RING, "players": 3}, {"flat": True}, pytest.mark.slow),
    case("oomw", {"board_map": HOLED}, MARGIN | SHAPED | {"flat": True}, pytest.mark.slow),
]


@pytest.mark.parametrize(("game", "options"), QUICK + WIDE)
def test_every_step_agrees_with_the_compiled_core(game, options):
    states = check(game, random_script(game, 8 if game.cells > 100 else 24), **options)
    assert states.terminated[-1].all()
    assert np.any(states.rewards[:, 4:])


@pytest.mark.slow
def test_a_truncated_game_keeps_its_shaped_rewards():
    game = make_game("oomw", size=3, columns=4, shape="grid", max_turns=9)
    states = check(game, random_script(game, 64, faces=[1, 1, 3, 4, 4, 5, 6]), **SHAPED)
    assert np.any(states.rewards.sum(axis=0)[states.truncated[-1]])
    assert states.terminated[-1, 4:].any()


@pytest.mark.slow
def test_games_in_which_a_supply_runs_out():
    game = make_game("oomw", size=6, columns=8, shape="grid", max_turns=60)
    states = check(game, random_script(game, 16, faces=[1, 2, 4, 4, 4]))
    assert np.any((states._table.supply.min(axis=-1) == 0) & ~states.terminated)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["omega", "oomw"])
def test_64_bit_mode_changes_nothing(name):
    game = make_game(name, size=3)
    with jax.enable_x64():
        states = check(game, random_script(game, 8), **SHAPED)
    assert (states.rewards.dtype, states.current_player.dtype) == (np.float32, np.int32)


def test_a_game_that_skipped_turns_would_end_before_any_move_begins_again():
    env = omega_env.jax.make("oomw", size=3, max_turns=1)
    state = jax.jit(lambda key: env.init(key, rolls=[6, 1, 5, 2, 3, 4]))(jax.random.key(0))
    assert state.to_position() == Position.from_moves(env.game, [], [2, 3, 4])
    assert not state.truncated
