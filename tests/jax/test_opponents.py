"""Our agents as opponents, and the other ways to start a batch."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from pgx.experimental import auto_reset

import omega_env.jax
from omega_env import InputError, Position, Positions, make_agent, make_batch, make_game

KEY = jax.random.key(0)
OMEGA = omega_env.jax.make("omega", size=3)
OOMW = omega_env.jax.make("oomw")


class LastCell:
    def __init__(self):
        self.asked = []

    def act_batch(self, positions):
        self.asked.append(len(positions))
        return [position.legal_actions()[-1] for position in positions]


def started(env, games, key=KEY):
    return jax.jit(jax.vmap(env.init))(jax.random.split(key, games))


def opened(game, games=12):
    batch = make_batch(game, games, opening=7)
    batch.reset(seed=0)
    return batch.positions()


@pytest.mark.slow
@pytest.mark.parametrize("env", [OMEGA, OOMW], ids=["omega", "oomw"])
def test_expert_moves_under_jit_as_it_does_outside(env):
    positions = opened(env.game)
    states = env.from_positions(positions)
    assert states.to_positions() == list(positions)
    np.testing.assert_array_equal(states.observation, positions.observations())
    actions = jax.jit(env.policy("expert"))(states, KEY)
    assert actions.tolist() == make_agent("expert").act_batch(positions)


def test_a_scan_asks_once_a_step_and_only_where_a_move_is_wanted():
    agent, seats = LastCell(), jnp.array([0, 0, 0, 1])
    opponent = OMEGA.policy(agent)

    def step(states, key):
        is_reply = states.current_player != seats
        own = states.legal_action_mask.argmax(axis=1)
        actions = jnp.where(is_reply, opponent(states, key, where=is_reply), own)
        return jax.vmap(OMEGA.step)(states, actions), actions

    ends, actions = jax.lax.scan(step, started(OMEGA, 4), jax.random.split(KEY, 18))
    assert ends.terminated.all()
    assert actions[:4].T.tolist() == [[0, 1, 18, 17]] * 3 + [[18, 17, 0, 1]]
    assert agent.asked == [1, 1, 3, 3] * 4


def test_vmap_asks_once_and_one_state_needs_no_batch():
    agent = LastCell()
    opponent = OMEGA.policy(agent)
    assert jax.vmap(opponent)(started(OMEGA, 5), jax.random.split(KEY, 5)).tolist() == [18] * 5
    assert opponent(jax.jit(OMEGA.init)(KEY), KEY).tolist() == 18
    assert agent.asked == [5, 1]


def test_the_key_alone_decides_an_agents_draws():
    opponent, states = jax.jit(OMEGA.policy("random")), started(OMEGA, 400)
    first, again, other = (opponent(states, jax.random.key(seed)).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert set(first) == set(range(19))


def test_what_does_not_fit_is_refused_before_any_call():
    with pytest.raises(InputError, match="unknown agent 'exprt'"):
        OMEGA.policy("exprt")
    with pytest.raises(InputError, match="the state is of Oomw"):
        OMEGA.policy("random")(jax.eval_shape(OOMW.init, KEY), KEY)
    with pytest.raises(InputError, match=r"where must have the shape \(2,\)"):
        OMEGA.policy("random")(started(OMEGA, 2), KEY, where=np.ones(3, bool))
    with pytest.raises(InputError, match="needs positions of Omega"):
        OMEGA.from_positions([Position(OOMW.game)])
    with pytest.raises(InputError, match="pass a random key"):
        OOMW.from_positions([Position(OOMW.game)])
    with pytest.raises(InputError, match="ends the game"):
        omega_env.jax.make("omega", size=3, opening=16)


def test_each_position_that_waits_for_a_roll_gets_its_own():
    [moving] = opened(OOMW.game, 1)
    kept, *rolled = OOMW.from_positions([moving, *[Position(OOMW.game)] * 20], KEY).to_positions()
    assert kept == moving
    assert not Positions(rolled).needs_roll.any()
    assert len({position.row.tobytes() for position in rolled}) > 4


@pytest.mark.slow
@pytest.mark.parametrize(("pie_rule", "stones"), [(False, 5), (True, 2)])
def test_an_opening_is_random_and_leaves_the_swap_to_the_player(pie_rule, stones):
    states = started(omega_env.jax.make("omega", size=3, pie_rule=pie_rule, opening=5), 200)
    boards = Positions(states.to_positions()).boards
    assert ((boards > 0).sum(axis=1) == stones).all()
    assert boards.any(axis=0).all()
    assert not states.rewards.any()


@pytest.mark.slow
def test_an_opening_that_ends_the_game_is_drawn_again():
    states = started(omega_env.jax.make(make_game("oomw", max_turns=3), opening=7), 200)
    positions = Positions(states.to_positions())
    assert not (positions.is_over | positions.needs_roll).any()
    assert positions.boards.any(axis=1).all()


def test_a_restarted_game_is_asked_about_although_it_carries_the_last_ones_end():
    step = jax.vmap(auto_reset(OMEGA.step, OMEGA.init))
    opponent = OMEGA.policy(LastCell())

    def advance(states, key):
        actions = opponent(states, key)
        return step(states, actions, jax.random.split(key, 2)), (states.terminated, actions)

    _, (terminated, actions) = jax.lax.scan(advance, started(OMEGA, 2), jax.random.split(KEY, 18))
    assert terminated[16].all()
    assert actions[:, 0].tolist() == [*range(18, 2, -1), 18, 17]


def test_a_policy_works_in_a_mapped_loop_over_the_opponents_turn():
    opponent = OMEGA.policy(LastCell())

    def until_seat_moves(state, seat):
        return jax.lax.while_loop(
            lambda state: state.current_player != seat,
            lambda state: OMEGA.step(state, opponent(state, KEY)),
            state,
        )

    states = jax.vmap(until_seat_moves)(started(OMEGA, 2), jnp.arange(2))
    assert states._step_count.tolist() == [0, 2]


@pytest.mark.parametrize("is_mapped", [False, True])
def test_an_agents_error_stops_the_program_from_outside_the_pure_call(is_mapped, caplog):
    def broken(position):
        raise KeyError("no such opening")

    opponent = OMEGA.policy(broken)
    asking = jax.vmap(opponent, (0, None)) if is_mapped else opponent
    with pytest.raises(Exception, match="no such opening"):
        jax.jit(asking)(started(OMEGA, 3), KEY).block_until_ready()
    assert "pure_callback failed" not in caplog.text


def test_a_loss_can_be_differentiated_through_an_agents_move():
    opponent, states = OMEGA.policy(LastCell()), started(OMEGA, 2)
    gradient = jax.jit(jax.grad(lambda logits: logits[opponent(states, KEY)].sum()))(jnp.zeros(19))
    assert gradient.tolist() == [0] * 18 + [2]
