"""The learner that plays every seat, and the graph network under each algorithm."""

import copy
import pickle

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, Position, make_agent, make_game
from omega_env.arena import play_match
from omega_env.cli import main
from omega_env.core.row import PLAYER
from omega_training.algorithms.selfplay.ppo import action_control_variate, by_seat, gae
from omega_training.algorithms.selfplay.rollouts import SelfPlayGames
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.models.model import Model, make_blueprint
from tests.training import runs

GRAPH = {"name": "graph", "options": {"width": 16, "hops": 1}}
SMALL = {
    "algorithm": "selfplay",
    "game": {"size": 3},
    "steps": 768,
    "network": GRAPH,
    "learning_rate": 2e-3,
    "evaluation": {"every": 384, "games": 4, "opponents": ["random"]},
    "selfplay": {
        "boards": [{"games": 16}, {"games": 8, "options": {"size": 4, "pie_rule": True}}],
        "batch_size": 48,
        "win_share": 0.3,
        "entropy_weight": 0.2,
        "average_actions": True,
        "curriculum": [
            {"opponents": {"random": 1, "greedy": 1}},
            {"from_step": 192, "opponents": {"self": 2, "heuristic": 1}},
        ],
    },
}
ONE_BOARD = {"selfplay.boards": [{"games": 16}]}


def train(folder, **overrides):
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    return omega_training.train(SMALL, folder, overrides=overrides)


def test_a_ramp_counts_the_steps_taken_even_where_schedules_follow_the_clock(tmp_path):
    ramp = ONE_BOARD | {"selfplay.ramp_steps": 256, "steps": 700}
    by_steps, by_clock = train(tmp_path / "a", **ramp), train(tmp_path / "b", **ramp, minutes=60)
    for run in (by_steps, by_clock):  # rollouts of 2, 6, 12 and then 16 steps, in 16 games
        assert [entry["steps"] for entry in run.history] == [32, 128, 320, 576, 832]
    sizes = map(by_steps.config.settings.sizes_after, (0, 64, 256, 10**9))
    assert list(sizes) == [(2, 6), (8, 24), (16, 48), (16, 48)]


@pytest.mark.parametrize("blend", [0, 0.6, 1])
def test_advantages_are_the_weighted_mean_of_every_n_step_return(blend):
    rng, steps = np.random.default_rng(0), 7
    estimates, rewards = rng.normal(size=(steps + 1, 5, 3)), rng.normal(size=(steps, 5, 3))
    ended = rng.random((steps, 5)) < 0.25
    found = gae(estimates, rewards, ended, blend)
    for step, game in np.ndindex(steps, 5):
        last = next((t for t in range(step, steps) if ended[t, game]), steps - 1)
        returns = [
            rewards[step : end + 1, game].sum(0) + estimates[end + 1, game] * (not ended[end, game])
            for end in range(step, last + 1)
        ]
        weights = [(1 - blend) * blend**n for n in range(last - step)] + [blend ** (last - step)]
        assert found[step, game] == pytest.approx(np.dot(weights, returns) - estimates[step, game])


def test_the_control_variate_is_the_part_of_each_seats_error_that_the_log_probs_predict():
    rng, shape = np.random.default_rng(0), (8, 2000)
    log_probs, movers = rng.normal(size=shape), rng.integers(3, size=shape)
    by_player = np.array([np.roll([0.6, -0.1, -0.5], mover) for mover in range(3)])[movers]
    foretold = log_probs[..., None] * by_player
    errors = foretold + rng.normal(scale=0.3, size=foretold.shape)
    np.testing.assert_allclose(
        action_control_variate(errors, log_probs, movers), foretold, atol=0.03
    )
    assert not action_control_variate(errors, np.zeros(shape), movers).any()


def test_seats_count_from_the_mover():
    assert by_seat(np.array([[11, 12, 10]]), np.array([2])).tolist() == [[10, 11, 12]]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_an_env_pays_each_game_its_margin_and_keeps_the_learner_in_its_seat(players):
    game, rng = make_game("omega", size=3, players=players), np.random.default_rng(0)
    env = SelfPlayGames(game, 12, SelfPlay(), [None, make_agent("greedy")])
    env.prepare(rng, np.array([1, 1]))
    agent, finished = make_agent("random", 0), 0
    for _ in range(40):
        against = env.rivals == 1
        assert (env.rows[against, PLAYER] == env.seats[against]).all()
        before = [Position(game, row.copy()) for row in env.rows]
        actions = np.array(agent.act_batch(before))
        rewards, dones = env.step(actions)
        for index in np.flatnonzero(~against):
            after = before[index].copy().play(actions[index])
            leads = [
                [game.margin(s[p], max(s[:p] + s[p + 1 :])) for p in range(players)]
                for s in (before[index].scores(), after.scores())
            ]
            assert rewards[index, 0] == pytest.approx(np.diff(leads, axis=0)[0], abs=1e-5)
            assert dones[index] == after.is_over
            assert rewards[index, 1].tolist() == [p == after.winner for p in range(players)]
            finished += after.is_over
    assert finished > 5
    assert env.tally[1].sum() > 5
    assert not env.tally[0].any()


@pytest.mark.parametrize("opening", [0, 3])
def test_every_game_of_an_env_starts_with_its_opening(opening):
    game = make_game("omega", size=3)
    env = SelfPlayGames(game, 8, SelfPlay(opening=opening), [None])
    env.prepare(np.random.default_rng(0), np.array([1]))
    agent, fresh = make_agent("random", 0), []
    for _ in range(20):
        actions = agent.act_batch([Position(game, row.copy()) for row in env.rows])
        _, ended = env.step(np.array(actions))
        fresh += [Position(game, row.copy()) for row in env.rows[ended]]
    assert {len(position.legal_actions()) for position in fresh} == {game.cells - opening}


def test_a_resumed_run_equals_an_unbroken_one_on_other_threads(tmp_path):
    train(tmp_path / "whole", threads=1)
    train(tmp_path / "halves", steps=384, threads=2)
    assert runs.resume(tmp_path / "halves", "steps=768") == 0
    assert runs.contents(tmp_path / "halves") == runs.contents(tmp_path / "whole")


@pytest.mark.parametrize("average_actions", [False, True])
def test_the_entropy_bonus_counts_whether_it_is_exact_or_sampled(average_actions, tmp_path):
    settings = {"boards": [{"games": 64}], "batch_size": 64, "average_actions": average_actions}

    def entropy(weight):
        selfplay = settings | {"entropy_weight": weight}
        run = train(tmp_path / str(weight), steps=6144, learning_rate=1e-2, selfplay=selfplay)
        return run.history[-1]["entropy"]

    assert entropy(2) > entropy(0) + 0.1


@pytest.mark.parametrize("game", [{"name": "oomw"}, {"size": 3, "players": 4}])
def test_it_trains_on_other_games_and_logs_its_figures(game, tmp_path):
    run = train(tmp_path / "run", game=game, **ONE_BOARD)
    assert {"entropy", "value_loss", "win_loss", "win_rate", "wins/random"} <= {
        key for row in run.history for key in row
    }


@pytest.mark.slow
def test_it_learns_to_beat_greedy_from_self_play_alone(tmp_path):
    settings = {"boards": [{"games": 128}], "batch_size": 128, "entropy_weight": 0.2}
    run = train(
        tmp_path / "run",
        game={"size": 4},
        steps=40_000,
        learning_rate=1e-2,
        evaluation__every=40_000,
        selfplay=settings,
    )
    assert play_match(make_game("omega", size=4), run.agent(), "greedy", 100, seed=1000).wins >= 85


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("players", [2, 3])
def test_symmetric_weights_treat_the_colours_alike_after_training(players, symmetric, tmp_path):
    network = {"name": "graph", "options": {"width": 16, "hops": 1, "symmetric": symmetric}}
    run = train(
        tmp_path / "run", game={"size": 3, "players": players}, network=network, **ONE_BOARD
    )
    stem = run.model.arrays()["stem"]
    names = make_game("omega", players=players).graph.cell_features
    by_colour = [stem[names.index(f"gain {colour + 1}")] for colour in range(players)]
    assert (np.ptp(np.sort(by_colour), axis=0).max() < 1e-5) == symmetric
    assert np.ptp(by_colour, axis=0).max() > 0.01  # yet it can tell them apart


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_of_a_symmetric_network_keeps_its_ties(duplicate):
    game = make_game("omega", size=3)
    network = Model.build(game, make_blueprint("graph", {"symmetric": True}, None)).network
    twin, noise = duplicate(network), torch.randn_like(network.stem)
    for one in (network, twin):
        one.stem.backward(noise)
    assert torch.equal(twin.stem.grad, network.stem.grad)
    assert not torch.equal(twin.stem.grad, noise)


def test_a_callback_may_freeze_parameters_and_give_them_new_storage(tmp_path):
    class Freeze(omega_training.Callback):
        def on_start(self, run):
            self.stem = run.model.network.stem.requires_grad_(False).clone()

    class Rebind(Freeze):
        def on_iteration(self, run, figures):
            for weights in run.model.network.parameters():
                weights.data = weights.data.clone()

    freeze = Freeze()
    frozen = omega_training.train(SMALL, tmp_path / "frozen", callbacks=[freeze])
    rebound = omega_training.train(SMALL, tmp_path / "rebound", callbacks=[Rebind()])
    assert torch.equal(frozen.model.network.stem, freeze.stem)
    assert runs.contents(rebound.path) == runs.contents(frozen.path)


def test_it_trains_the_convolutional_network_too(tmp_path):
    run = train(tmp_path / "run", network={"channels": 4, "blocks": 1}, steps=192)
    assert run.history[-1]["win_loss"] > 0


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_the_graph_network_trains_under_the_other_algorithms(algorithm, tmp_path):
    run = runs.run(tmp_path / "run", algorithm, network=GRAPH, steps=256)
    start = runs.run(tmp_path / "start", algorithm, network=GRAPH, steps=1, learning_rate=0)
    position = Position(make_game("omega", size=5)).play(3)
    trained, untrained = (one.agent("latest").analyse(position).policy for one in (run, start))
    assert np.abs(trained - untrained).max() > 1e-5


@pytest.mark.slow
def test_an_exported_graph_network_plays_as_its_checkpoint_does(tmp_path):
    train(tmp_path / "run")
    out = tmp_path / "run.onnx"
    assert main(["export", str(tmp_path / "run"), "--out", str(out), "--size=4", "--pie-rule"]) == 0
    position = Position.from_moves(make_game("omega", size=4, pie_rule=True), [3, 9])
    for found, expected in zip(
        *(make_agent(p).analyse(position) for p in (out, tmp_path / "run")), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"planes": "plain"}, "sees the planes 'groups'"),
        ({"selfplay.opening": 17}, "opening of 17 steps ends the game"),
        ({"network.options.symmetric": "yes"}, "symmetric"),
        ({"selfplay.win_share": 2}, "win_share': should be at most 1 "),
        ({"selfplay.curriculum": [{"opponents": {"slef": 1}}]}, "unknown agent 'slef'"),
        ({"selfplay.boards": [{"options": {"players": 3}}]}, "with 2 players, not Omega with 3"),
        ({"selfplay.boards": [{"games": 10**6}], "selfplay.rollout": 4096}, "selfplay.boards"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(tmp_path / "run", **overrides)
    assert not (tmp_path / "run").exists()


def test_it_leaves_torchs_threads_alone(tmp_path):
    seen = []

    class Watch(omega_training.Callback):
        def on_iteration(self, run, figures):
            seen.append(torch.get_num_threads())

    omega_training.train(SMALL, tmp_path / "run", overrides={"threads": 2}, callbacks=[Watch()])
    assert set(seen) == {2}


def test_a_roll_is_foreseen_face_by_face_unless_an_opponent_follows():
    game = make_game("oomw")
    env = SelfPlayGames(game, 40, SelfPlay(), [None, make_agent("random")])
    env.prepare(np.random.default_rng(0), np.array([3, 1]))
    positions = [Position(game, row.copy()) for row in env.rows]
    actions = np.array(make_agent("random", 0).act_batch(positions))
    games, rows = env.after_each_face(actions)
    after = [one.play(action, roll=False) for one, action in zip(positions, actions, strict=True)]
    assert games.tolist() == [i for i in range(40) if after[i].needs_roll and env.rivals[i] == 0]
    assert 0 < len(games) < sum(one.needs_roll for one in after)
    for index, by_face in zip(games, rows.reshape(len(games), 6, -1), strict=True):
        for face, row in enumerate(by_face, 1):
            rolled = after[index].copy()
            rolled.roll(face)
            assert rolled.needs_roll or rolled == Position(game, row)
