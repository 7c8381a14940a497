"""A batch as a search uses it: states, games that stay ended, chance nodes and dice."""

import numpy as np
import pytest

from omega_env import (
    IllegalActionError,
    InputError,
    Position,
    make_agent,
    make_batch,
    make_game,
    register_reward,
)

OMEGA, OOMW = make_game("omega", size=3, pie_rule=True), make_game("oomw", size=5, max_turns=8)
both_games = pytest.mark.parametrize("game", [OMEGA, OOMW], ids=repr)

register_reward("test-states", lambda positions: positions.margins())


def play(batch, step, steps, seed=0):
    """Each step's result, under random legal actions."""
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        step = batch.step((rng.random(step.action_mask.shape) * step.action_mask).argmax(axis=1))
        seen.append(step)
    return seen


@both_games
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"autoreset": False, "features": True},
        {"chance_nodes": True},
        {"reward": "margin", "shaped": True, "opening": 2},
        {"reward": "test-states", "shaped": True, "autoreset": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("steps", [0, 7, 16])
def test_a_restored_batch_goes_on_as_the_first_does(game, options, steps):
    first, second = make_batch(game, 6, **options), make_batch(game, 6, **options)
    start = first.reset(seed=0)
    step = [start, *play(first, start, steps)][-1]
    restored = second.set_state(first.get_state())
    np.testing.assert_equal(restored[:3], step[:3])
    assert not restored.rewards.any()
    np.testing.assert_equal(play(second, restored, 25), play(first, step, 25))


@pytest.mark.parametrize(
    "game",
    [
        OOMW,
        make_game("omega", size=10),
        make_game("omega", board_map=f".{'#' * 20}..#.\n{'.' * 25}\n{'#' * 24}."),
    ],
    ids=["oomw", "side 10", "gaps"],
)
def test_states_can_be_gathered_stored_in_any_integers_and_set_in_part(game):
    batch = make_batch(game, 4)
    play(batch, batch.reset(seed=0), 20)
    before, states = batch.positions(), batch.get_state()
    batch.set_state(states[[2, 2, 0, 1]].tolist())
    assert list(batch.positions()) == list(before[[2, 2, 0, 1]])
    batch.set_state(np.asfortranarray(states[[3, 0]]), games=[True, False, True, False])
    np.testing.assert_array_equal(batch.get_state(), states[[3, 2, 0, 1]])
    np.testing.assert_array_equal(batch.get_state([3]), states[[1]])


@both_games
def test_a_changed_state_is_refused_and_changes_nothing_or_else_plays_to_its_end(game):
    batch, rng = make_batch(game, 2, autoreset=False, chance_nodes=True), np.random.default_rng(0)
    play(batch, batch.reset(seed=0), 6)
    states, refused = batch.get_state(), 0
    for _ in range(200):
        changed = states.copy()
        changed[1, rng.integers(states.shape[1])] = rng.choice([-2, 0, 1, 2, 3, 5, 300])
        try:
            step = batch.set_state(changed)
        except InputError as error:
            assert str(error).startswith("state 1 is no legal position")
            np.testing.assert_array_equal(batch.get_state(), states)
            refused += 1
        else:
            assert play(batch, step, 60)[-1].action_mask.sum() == 0
            batch.set_state(states)
    assert refused > 100


def test_states_of_the_wrong_form_or_kind_are_named():
    batch, waiting = make_batch(OOMW, 2), make_batch(OOMW, 2, autoreset=False, chance_nodes=True)
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        batch.get_state()
    step = waiting.reset(seed=0)
    rolling = waiting.get_state()
    play(waiting, step, 80)
    for states, message in [
        (rolling[:1], r"expected states of shape \(2, \d+\)"),
        ([[0], [0, 1]], "must be an array"),
        (rolling.astype(float), "whole numbers"),
        (rolling.astype(int) + 2**16, "fit int16"),
        (rolling, "chance_nodes=True"),
        (waiting.get_state(), "autoreset=False"),
    ]:
        with pytest.raises(InputError, match=message):
            batch.set_state(states)
    for games in ([2], [-1], [0.0], [True], 0, "all"):
        with pytest.raises(InputError, match="numbers from 0 to 1, or by 2 booleans"):
            waiting.restart(games)


@both_games
@pytest.mark.parametrize("reward", ["margin", "test-states"])
def test_without_autoreset_a_game_stays_ended_until_it_is_restarted(game, reward):
    batch = make_batch(game, 8, autoreset=False, reward=reward)
    steps = play(batch, batch.reset(seed=0), 40)
    ends, last = batch.positions(), steps[-1]
    assert ends.is_over.all()
    np.testing.assert_array_equal(last.truncated, ends.is_truncated)
    np.testing.assert_array_equal(last.terminated, ~ends.is_truncated)
    np.testing.assert_array_equal(last.observation, ends.observations())
    assert batch.scores().tolist() == [position.scores() for position in ends]
    due = ends.margins() * last.terminated[:, None]
    np.testing.assert_allclose(sum(step.rewards for step in steps), due, rtol=1e-6)
    np.testing.assert_equal(batch.step(np.full(8, -5)), last)

    step = batch.restart([1])
    assert np.flatnonzero(~(step.terminated | step.truncated)).tolist() == [1]
    play(batch, step, 1)
    moved = batch.position(1)
    assert batch.restart().action_mask.any(axis=1).all()
    assert batch.position(1) == moved


@pytest.mark.parametrize("options", [{}, {"opening": 1, "flat": True}], ids=str)
def test_with_autoreset_the_final_observation_is_that_of_the_game_that_ended(options):
    batch, twin = (make_batch(OOMW, 8, autoreset=flag, **options) for flag in (True, False))
    step, truncations = batch.reset(seed=0), 0
    for seed in range(40):
        shown = twin.set_state(batch.get_state())
        [step], [ending] = play(batch, step, 1, seed), play(twin, shown, 1, seed)
        np.testing.assert_equal(step[3:], ending[3:])
        np.testing.assert_array_equal(batch.final_observation(), ending.observation)
        np.testing.assert_array_equal(batch.final_observation(1), twin.final_observation([1] * 8))
        assert list(batch.final_positions()) == list(twin.positions())
        np.testing.assert_equal(twin.restart()[:3], step[:3])
        truncations += step.truncated.sum()
    assert truncations


@pytest.mark.parametrize("size", [3, 5])
def test_chance_nodes_are_the_rolls_of_a_position(size):
    game, rng = make_game("oomw", size=size), np.random.default_rng(0)
    batch, position = make_batch(game, 1, chance_nodes=True, autoreset=False), Position(game)
    step = batch.reset()
    with pytest.raises(IllegalActionError, match="a roll is due, so actions run from 0 to 5"):
        batch.step([6])
    while not position.is_over:
        legal = np.flatnonzero(step.action_mask[0]).tolist()
        assert batch.needs_roll().tolist() == [position.needs_roll]
        assert legal == (list(range(6)) if position.needs_roll else position.legal_actions())
        action = rng.choice(legal)
        position.roll(action + 1) if position.needs_roll else position.play(action, roll=False)
        step = batch.step([action])
        assert batch.position(0) == position
    assert step.terminated.all()


def test_copies_roll_alike_until_they_are_reseeded():
    def futures():
        for _ in range(6):
            batch.step(batch.positions().action_masks().argmax(axis=1))
        return len({str(position) for position in batch.positions()})

    batch = make_batch("oomw", 16)
    batch.reset(seed=0)
    copies = batch.get_state([0] * 16)
    batch.set_state(copies)
    assert futures() == 1
    batch.set_state(copies)
    batch.reseed(1)
    assert futures() > 1


def test_a_batch_starts_from_positions_and_an_agent_plays_all_its_games():
    starts = [Position.from_moves(OMEGA, moves) for moves in ("c3", "a1 a2 a3")]
    batch, agent = make_batch(OMEGA, 2, autoreset=False), make_agent("greedy", seed=0)
    step = batch.set_positions(starts)
    assert list(batch.positions()) == starts
    for _ in range(16):
        step = batch.step(agent.act_batch(batch))
    assert step.terminated.all()
    with pytest.raises(InputError, match="expected 2 positions of Omega"):
        batch.set_positions([Position(OOMW)] * 2)


@pytest.mark.parametrize("game", ["omega", "oomw"])
def test_a_state_set_unobserved_is_checked_and_steps_alike(game):
    seen, unseen = (make_batch(game, 4, reward="margin", shaped=True) for _ in range(2))
    seen.step(seen.reset(seed=0).action_mask.argmax(axis=1))
    states = seen.get_state()[[2, 0, 0, 3]]
    actions = seen.set_state(states).action_mask.argmax(axis=1)
    assert unseen.set_state(states, observe=False) is None
    with pytest.raises(InputError, match="state 0 is no legal position"):
        unseen.set_state(states + 7, observe=False)
    for ours, theirs in zip(unseen.step(actions), seen.step(actions), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@both_games
@pytest.mark.parametrize("options", [{}, {"opening": 9}, {"autoreset": False}])
def test_a_state_is_the_same_under_every_reward_and_is_paid_alike(game, options):
    plain = make_batch(game, 8, **options)
    shaped, restored = (make_batch(game, 8, reward="margin", shaped=True, **options) for _ in "ab")
    plain.reset(seed=0)
    masks = shaped.reset(seed=0).action_mask
    for _ in range(50):
        np.testing.assert_array_equal(plain.get_state(), shaped.get_state())
        restored.set_state(plain.get_state())
        actions = masks.argmax(axis=1)
        _, step, again = (batch.step(actions) for batch in (plain, shaped, restored))
        np.testing.assert_allclose(again.rewards, step.rewards, atol=1e-6)
        masks = step.action_mask
