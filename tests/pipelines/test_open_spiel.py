import copy
import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import rl_environment
from open_spiel.python.algorithms.evaluate_bots import evaluate_bots
from open_spiel.python.algorithms.get_all_states import get_all_states
from open_spiel.python.algorithms.mcts import MCTSBot, RandomRolloutEvaluator
from open_spiel.python.games import tic_tac_toe

import omega_env
from omega_env.core.row import PLAYER
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.open_spiel import AgentBot, BotAgent, load_game
from tests.pipelines.results import final_reward, flags_for


@pytest.mark.parametrize(
    "name",
    [
        "python_omega",
        "python_omega(size=3,pie_rule=true)",
        "python_omega(size=3,players=3)",
        "python_omega(size=4,players=4,shape=rhombus)",
        "python_oomw",
        "python_oomw(size=5,columns=3)",
        "python_oomw(max_turns=1)",
    ],
)
def test_open_spiels_checker(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=2, serialize=True, verbose=False)


def test_a_game_is_the_environments(game):
    rng = np.random.default_rng(0)
    state, rolls, steps = load_game(game).new_initial_state(), [], []
    while not state.is_terminal():
        action = int(rng.choice(state.legal_actions()))
        if state.is_chance_node():
            assert state.chance_outcomes() == [(outcome, 1 / 6) for outcome in range(6)]
            rolls.append(action + 1)
        else:
            steps.append((state.clone(), action))
        state.apply_action(action)
    assert bool(rolls) == (game.name == "oomw")

    env = BoardGameEnv(game, illegal="raise")
    env.reset(options={"rolls": rolls})
    for before, action in steps:
        assert env.agent_selection == f"player_{before.current_player()}"
        assert before.legal_actions() == env.position.legal_actions()
        for player, agent in enumerate(env.agents):
            tensor = np.reshape(
                before.observation_tensor(player), before.get_game().observation_tensor_shape()
            )
            assert np.array_equal(tensor.transpose(1, 2, 0), env.observe(agent)["observation"])
        env.step(action)
    assert any(state.returns())
    assert state.returns() == list(env.rewards.values())


def test_games_and_states_survive_pickle(game):
    state = load_game(game).new_initial_state()
    for _ in range(6):
        state.apply_action(state.legal_actions()[state.move_number() % 3])
    again = pickle.loads(pickle.dumps(state))
    assert (again.position, again.history()) == (state.position, state.history())
    assert pickle.loads(pickle.dumps(state.get_game())).num_players() == game.players


def test_a_drawn_board_loads():
    game = load_game("omega", board_map="...\n.#.\n...")
    assert game.num_distinct_actions() == 8


def test_bad_options_and_actions_are_named():
    with pytest.raises(omega_env.InputError, match="players must be"):
        pyspiel.load_game("python_omega(players=5)")
    state = load_game("omega").new_initial_state()
    state.apply_action(0)
    with pytest.raises(omega_env.IllegalActionError, match="holds a white stone"):
        state.apply_action(0)


def test_every_seat_gets_its_result(game):
    state = load_game(game).new_initial_state()
    names = ["heuristic", "random", "random"][: game.players]
    bots = [AgentBot(omega_env.make_agent(name, 0)) for name in names]
    returns = evaluate_bots(state, bots, np.random.RandomState(0))
    assert any(returns)
    assert returns == [final_reward(state.position, seat) for seat in range(game.players)]


def test_a_bot_plays_as_one_of_our_agents():
    game, rng = load_game("omega", size=2), np.random.RandomState(0)
    bot = BotAgent(MCTSBot(game, 1, 20, RandomRolloutEvaluator(1, rng), random_state=rng), game)
    position = omega_env.Position(omega_env.make_game("omega", size=2))
    while not position.is_over:
        before = position.copy()
        action = bot.act(position)
        assert position == before
        position.play(action)
    with pytest.raises(omega_env.InputError, match=r"plays Omega\(size=2"):
        bot.act(omega_env.Position(omega_env.make_game("omega")))


def test_the_example_beats_random(run_example):
    _, against_random = run_example("open_spiel_mcts.py", "--size 3 --games 10 --simulations 50")
    assert against_random.wins >= 8


def test_the_example_plays_every_game(run_example, game):
    results = run_example("open_spiel_mcts.py", f"{flags_for(game)} --games 3 --simulations 2")
    assert [sum(result) for result in results] == [3, 3]


@pytest.mark.parametrize("board_map", ["....\n....\n#...", "....\n#...\n....", "....", "..#..."])
def test_every_copy_of_a_state_on_a_drawn_board_belongs_to_its_game(board_map):
    game = load_game("omega", board_map=board_map)
    state = game.new_initial_state()
    state.apply_action(3)
    text = pyspiel.serialize_game_and_state(game, state)
    for twin in (
        copy.deepcopy(state),
        pickle.loads(pickle.dumps(state)),
        pyspiel.deserialize_game_and_state(text)[1],
    ):
        assert (twin.position, twin.history()) == (state.position, [3])
        assert twin.get_game().num_distinct_actions() == board_map.count(".")
    assert pyspiel.load_game(str(game)).game == game.game


def answer(state, member):
    """The type that a member gives on the first arguments that fit, or None for an error."""
    for arguments in [(), (0,), (0, 2), ("",), ([0],)]:
        try:
            result = getattr(state, member)(*arguments)
        except TypeError:
            continue
        except (RuntimeError, ValueError):
            return None
        bases = (base for base in (pyspiel.State, pyspiel.Game) if isinstance(result, base))
        return next(bases, type(result))
    return None


def test_every_member_of_a_state_answers_as_in_open_spiels_own_python_game_or_raises():
    games = load_game("omega", size=2), tic_tac_toe.TicTacToeGame()
    missing = set()
    for member in (name for name in dir(pyspiel.State) if not name.startswith("_")):
        ours, theirs = (answer(g.new_initial_state().child(1).child(2), member) for g in games)
        if ours != theirs:
            assert ours is None, member
            missing.add(member)
    # OpenSpiel's optional views as JSON, for which it says itself that they are not implemented.
    assert all(member.endswith(("_struct", "to_json", "to_dict")) for member in missing), missing


def test_an_observer_refuses_another_game_or_player():
    game = load_game("omega", size=2)
    observer = game.make_py_observer()
    with pytest.raises(omega_env.InputError, match="this observes"):
        observer.set_from(load_game("omega").new_initial_state(), 0)
    with pytest.raises(omega_env.InputError, match="from 0 to 1"):
        observer.set_from(game.new_initial_state(), 7)


@pytest.mark.parametrize("name", ["omega(size=2,pie_rule=true)", "oomw(size=3,max_turns=3)"])
def test_states_have_one_text_just_when_their_positions_are_equal(name):
    game, rng, seen = pyspiel.load_game(f"python_{name}"), np.random.default_rng(0), {}
    for _ in range(100):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(int(rng.choice(state.legal_actions())))
            assert seen.setdefault(str(state), state.position.copy()) == state.position
            assert state.observation_string(0) == str(state)
    assert len({position.row[PLAYER:].tobytes() for position in seen.values()}) == len(seen)


def test_get_all_states_by_text_finds_every_position_of_a_game_with_a_swap():
    game = load_game("omega", board_map="..\n..", pie_rule=True)
    by_history = get_all_states(game).values()
    positions = {state.position.row[PLAYER:].tobytes() for state in by_history}
    assert len(get_all_states(game, to_string=str)) == len(positions)


def test_open_spiels_rl_environment_plays_a_game_out(game):
    env = rl_environment.Environment(load_game(game))
    step = env.reset()
    while not step.last():
        mover = step.observations["current_player"]
        step = env.step(step.observations["legal_actions"][mover][:1])
    assert step.rewards == [final_reward(env.get_state.position, s) for s in range(game.players)]
