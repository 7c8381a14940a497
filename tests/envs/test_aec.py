import random
from collections import Counter

import numpy as np
import pettingzoo
import pytest

from omega_env import IllegalActionError, InputError, Position, omega_v0, oomw_v0
from omega_env.core.row import BOARD, PLAYER
from omega_env.envs.aec import BoardGameEnv
from tests.envs.tables import VARIANTS, pick
from tests.models.lockstep import lockstep


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
@pytest.mark.parametrize("shaped", [False, True])
def test_rewards_over_last_equal_rewards_over_steps(game, shaped):
    env, rng = BoardGameEnv(game, reward="margin", shaped=shaped), random.Random(0)
    by_last, by_step, retired = Counter(), Counter(), []
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, info = env.last(observe=False)
        by_last[agent] += reward
        if terminated or truncated:
            retired.append(agent)
        env.step(None if terminated or truncated else pick(rng, info["action_mask"]))
        by_step.update(env.rewards)
    assert sorted(retired) == env.possible_agents
    assert dict(by_last) == pytest.approx(dict(by_step))


@pytest.mark.parametrize(
    ("module", "name", "options"),
    [
        (omega_v0, "omega", {"size": 3, "pie_rule": True}),
        (omega_v0, "omega", {"size": 3, "players": 4}),
        (oomw_v0, "oomw", {"size": 5}),
    ],
)
def test_every_seat_sees_the_true_board_at_all_times(module, name, options):
    env = module.env(**options)
    for position, model in lockstep(name, options, seed=1):
        if position.is_over:
            break
        env.reset(options={"position": position})
        assert np.array_equal(env.state(), model.planes(0))
        for player, agent in enumerate(env.agents):
            seen, legal = env.observe(agent), model.legal_actions() * (player == model.player)
            assert np.array_equal(seen["observation"], model.planes(player))
            assert np.flatnonzero(seen["action_mask"]).tolist() == legal


def test_infos_hold_only_the_mask_during_play_and_plain_numbers_at_the_end():
    env = omega_v0.env(size=2)
    env.reset()
    for cell in (0, 4, 1, 5):
        for agent, info in env.infos.items():
            assert list(info) == ["action_mask"]
            assert np.array_equal(info["action_mask"], env.observe(agent)["action_mask"])
        env.step(cell)
    assert [info["score"] for info in env.infos.values()] == [2.0, 1.0]
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_a_draw_pays_nothing():
    env = oomw_v0.env(size=3)
    env.reset(options={"diagram": "BG\n.\nGB", "roll": 2})
    env.step("b2")
    assert all(env.terminations.values())
    assert env.rewards == {"player_0": 0, "player_1": 0}


@pytest.mark.parametrize("reward", ["win", "margin"])
def test_the_turn_limit_truncates_everyone_with_zero_rewards(reward):
    env = oomw_v0.env(size=3, columns=5, max_turns=1, reward=reward)
    env.reset(options={"diagram": "BB.\nB.\nBG.", "roll": 1})
    env.step("c3")
    assert env.position.scores() == [1, 0]
    assert all(env.truncations.values())
    assert not any(env.terminations.values())
    assert not any(env.rewards.values())


@pytest.mark.parametrize("module", [omega_v0, oomw_v0])
def test_env_forfeits_where_raw_env_raises(module):
    env, raw = module.env(), module.raw_env()
    env.reset()
    raw.reset()
    env.step(-1)
    assert all(env.terminations.values())
    with pytest.raises(IllegalActionError, match="out of range"):
        raw.step(-1)


def test_misuse_is_named():
    env = omega_v0.env()
    for misuse in (env.last, env.agent_iter):
        with pytest.raises(InputError, match=r"call reset\(\) first"):
            misuse()
    with pytest.raises(InputError, match="unknown agent 'player_2'"):
        env.observe("player_2")
    with pytest.raises(InputError, match="has no option 'opponent'"):
        omega_v0.env(opponent="greedy")


@pytest.mark.parametrize("slot", [0, PLAYER, BOARD, -1])
@pytest.mark.parametrize("is_assigned", [False, True])
def test_a_live_row_that_was_written_to_is_refused_until_it_is_mended(slot, is_assigned):
    env = omega_v0.env(size=3, features=True, render_mode="ansi")
    env.reset()
    if is_assigned:
        env.position = position = Position(env.game)
    else:
        position = env.position
    row = position.row
    env.step("a1")
    right, row[slot] = row[slot], 999
    uses = env.last, env.state, env.render, lambda: env.observe("player_1"), lambda: env.step("a2")
    for use in uses:
        with pytest.raises(InputError, match=r"env\.position\.row was written to"):
            use()
    row[slot] = right
    env.step("a2")
    assert position == env.position == Position.from_moves(env.game, "a1 a2")


def test_a_live_row_that_was_made_read_only_is_not_written_to():
    env = omega_v0.env(size=3)
    env.reset()
    row = env.position.row
    row.flags.writeable = False
    env.step("a1")
    assert (row[BOARD], env.position.board[0]) == (0, 1)


def test_a_row_that_nobody_else_holds_is_not_checked_at_each_step(monkeypatch):
    env = omega_v0.env(size=3)
    env.reset()
    env.position.row[PLAYER] = 999
    env.reset()
    monkeypatch.setattr(type(env.game), "checked_row", None)
    env.step("a1")
    assert env.last()[0]["action_mask"].sum() == 18


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_pettingzoo_makes_the_envs_by_id():
    assert pettingzoo.make("aec", "omega_env/omega-v0", size=3).game.cells == 19
    assert pettingzoo.make("aec", "omega_env/oomw-v0").metadata["name"] == "oomw_v0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"diagram": "BG\n.\nGB", "players": 1}, "did you mean 'player'"),
        ({"player": 1}, "'player' goes only with a 'diagram'"),
        ({"roll": 3}, "'roll' goes only with a 'diagram'"),
    ],
)
def test_the_keys_of_a_diagram_are_never_dropped_in_silence(options, message):
    with pytest.raises(InputError, match=message):
        oomw_v0.env(size=3).reset(options=options)
