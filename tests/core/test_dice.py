import copy
import pickle

import gymnasium
import numpy as np
import pytest

from omega_env import Dice, InputError, Position, make_agent, make_batch, make_game, oomw_v0
from tests.models.chance import assert_uniform

GAME = make_game("oomw")
FACES = range(1, 7)


def rolls_of(dice, count):
    return [Position(GAME).roll(dice=dice) for _ in range(count)]


def shown(env):
    return env.unwrapped.position.scene().die


def test_the_die_is_uniform_and_has_no_memory():
    rolls = rolls_of(Dice(0), 12_000)
    assert_uniform(rolls, FACES)
    pairs = zip(rolls[::2], rolls[1::2], strict=True)
    assert_uniform(pairs, [(one, other) for one in FACES for other in FACES])


def test_neighbouring_seeds_roll_unrelated_dice():
    first = [rolls_of(Dice(seed), 1)[0] for seed in range(4000)]
    pairs = zip(first[::2], first[1::2], strict=True)
    assert_uniform(pairs, [(one, other) for one in FACES for other in FACES])


def test_each_player_starts_half_of_the_games():
    assert_uniform(make_batch("oomw", 20_000).reset(seed=0).player.tolist(), [0, 1])


def test_a_seed_repeats_its_rolls_and_no_seed_does_not():
    assert rolls_of(Dice(2**70), 40) == rolls_of(Dice(2**70), 40)
    assert rolls_of(Dice(), 40) != rolls_of(Dice(), 40)


@pytest.mark.parametrize("seed", [-1, 1.5, "1", True])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(InputError, match="seed must be a whole number"):
        Dice(seed)


def test_a_position_is_the_same_whatever_rolls_are_to_come():
    env, seen = oomw_v0.env(), set()
    for coming in FACES:
        env.reset(seed=coming, options={"rolls": [2, 1, 2, coming]})
        seen.add((pickle.dumps(env.position), env.last()[0]["observation"].tobytes()))
    assert len(seen) == 1


def test_playing_on_a_copy_neither_reveals_nor_uses_up_the_next_roll():
    env, foreseen = oomw_v0.env(), set()
    env.reset(seed=0, options={"rolls": [2, 1, 1, 4]})
    for _ in range(200):
        foreseen.add(copy.deepcopy(env.position).play(0).scene().die)
    env.step(0)
    assert foreseen == set(FACES)
    assert shown(env) == 4


def test_an_agent_with_the_games_own_seed_learns_nothing_of_its_dice():
    line = make_game("omega", board_map="......")
    pairs = [
        (make_agent("random", seed).act(Position(line)) + 1, rolls_of(Dice(seed), 1)[0])
        for seed in range(1500)
    ]
    assert_uniform(pairs, [(one, other) for one in FACES for other in FACES])


def test_scripted_rolls_come_first_and_seeded_ones_follow():
    def dice_shown(seed):
        env, rolls = oomw_v0.env(), []
        env.reset(seed=seed, options={"rolls": [1, 2, 4, 3]})
        assert env.agent_selection == "player_1"
        for _ in range(25):
            rolls.append(shown(env))
            env.step(env.position.legal_actions()[0])
        return rolls

    assert dice_shown(0)[:7] == dice_shown(1)[:7] == [4, 4, 4, 4, 3, 3, 3]
    assert dice_shown(0) == dice_shown(0) != dice_shown(1)


def test_a_script_ends_with_its_game():
    for env in (oomw_v0.env(), gymnasium.make("omega_env/Oomw-v0")):
        env.reset(seed=0, options={"rolls": [2, 1, 4] * 100})
        first_rolls = set()
        for _ in range(30):
            env.reset()
            first_rolls.add(shown(env))
        assert len(first_rolls) > 3


def test_games_of_one_vector_keep_scripts_of_their_own():
    envs = gymnasium.make_vec("omega_env/Oomw-v0", 2, seat=0)
    envs.reset(seed=0, options={"rolls": [2, 1, 1, 2, 3]})
    only_last = np.array([False, True])
    envs.reset(options={"rolls": [3, 3, 2, 1, 1, 2, 4, 6, 6], "reset_mask": only_last})
    envs.step(np.array([0, 0]))
    assert [envs.position(game).scene().die for game in (0, 1)] == [3, 4]


def test_a_start_from_which_no_roll_allows_a_move_is_refused():
    board = {"size": 5, "shape": "grid", "max_turns": 1}
    stuck = {"diagram": "BBBBB\n" * 4 + "BBBB."}
    for env in (oomw_v0.env(**board), gymnasium.make("omega_env/Oomw-v0", **board)):
        with pytest.raises(InputError, match="from this start, the game ends before"):
            env.reset(options=stuck)
