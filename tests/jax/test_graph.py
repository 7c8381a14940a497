"""The planes `graph` and `groups`, and the network, held to the compiled ones."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import omega_env.jax
from omega_env import InputError, Position, Positions, make_agent, make_batch, make_game
from omega_env.batching.planes import observer_for
from omega_env.networks.stored import read_stored

KEY = jax.random.key(0)
SLOW = pytest.mark.slow
OMEGA = omega_env.jax.make("omega", size=3, pie_rule=True, planes="groups")


def through_games(game, games=6, every=1):
    """Positions from the first move to the end, of random games and of ones with long groups."""
    batch, agents = make_batch(game, games, autoreset=False), ("random", "heuristic")
    batch.reset(seed=0)
    choosers = [make_agent(name, seed=0) for name in agents]
    positions = list(batch.positions())
    found = positions[:1]
    while playing := [position for position in positions if not position.is_over]:
        for index, position in enumerate(playing):
            position.play(choosers[index % 2].act(position), dice=omega_env.Dice(len(found)))
            found.append(position.copy())
    return Positions(found[::every])


@pytest.mark.parametrize(
    ("name", "options", "every"),
    [
        ("omega", {"size": 3, "pie_rule": True}, 1),
        ("oomw", {}, 1),
        pytest.param("omega", {"size": 5}, 1, marks=SLOW),
        pytest.param("omega", {"size": 10}, 11, marks=SLOW),
        pytest.param("omega", {"size": 5, "players": 3}, 1, marks=SLOW),
        pytest.param("omega", {"size": 9, "shape": "triangle", "players": 4}, 1, marks=SLOW),
        pytest.param("omega", {"board_map": "..#...\n.##.#.\n...#..\n#.#..#"}, 1, marks=SLOW),
        pytest.param("oomw", {"shape": "grid", "size": 4, "max_turns": 12}, 1, marks=SLOW),
    ],
    ids=str,
)
def test_the_planes_equal_the_compiled_ones_in_every_byte(name, options, every):
    env = omega_env.jax.make(name, planes="groups", **options)
    positions, compiled = through_games(env.game, every=every), observer_for(env.game, "groups")
    states = env.from_positions(positions)
    rows = np.stack([position.row for position in positions])
    differs = np.asarray(states.observation) != compiled.observations(rows)
    assert [compiled.planes[c].name for c in np.flatnonzero(differs.any(axis=(0, 1, 2)))] == []


def test_the_planes_graph_are_the_first_of_groups_for_any_observer():
    env = omega_env.jax.make(OMEGA.game, planes="graph", flat=True)
    position = Position.from_moves(env.game, [0, 1, "swap", 5])
    compiled = observer_for(env.game, "graph").observe_one(position.row, 1)
    seen = jax.jit(env.observe)(jax.tree.map(lambda a: a[0], env.from_positions([position])), 1)
    np.testing.assert_allclose(seen, compiled.ravel() / 127, rtol=1e-6)


def compiled_outputs(agent, positions):
    rows = np.stack([position.row for position in positions])
    game, predictor = positions.game, make_agent(agent).predictor
    planes = read_stored(agent).blueprint.planes if "." in str(agent) else game.best_planes
    return predictor.predict(game, *observer_for(game, planes).observe(rows))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("omega", {"size": 3, "pie_rule": True}),
        pytest.param("omega", {"size": 5, "players": 3}, marks=SLOW),
        pytest.param("oomw", {}, marks=SLOW),
    ],
    ids=str,
)
def test_expert_gives_the_compiled_outputs_and_moves(name, options):
    game = make_game(name, **options)
    env = omega_env.jax.make(game, planes=game.best_planes)
    positions = Positions([one for one in through_games(game, 4) if not one.is_over])
    states, network = env.from_positions(positions), omega_env.jax.make_network(env)
    logits, _, win_logits = jax.jit(network.apply)(network.load("expert"), states.observation)
    wanted_logits, wanted_wins = compiled_outputs("expert", positions)
    legal = np.asarray(states.legal_action_mask)
    np.testing.assert_allclose(np.asarray(logits)[legal], wanted_logits[legal], atol=2e-3)
    np.testing.assert_allclose(jax.nn.softmax(win_logits), wanted_wins, atol=1e-3)

    opponent = omega_env.jax.make(game).policy("expert")
    assert "callback" not in str(jax.make_jaxpr(opponent)(states, KEY))
    moves = np.asarray(jax.jit(opponent)(states, KEY))
    best = np.where(legal, wanted_logits, -np.inf).max(axis=1)
    np.testing.assert_allclose(wanted_logits[np.arange(len(moves)), moves], best, atol=2e-3)


def test_outputs_and_tied_gradients_are_those_of_torch(tmp_path):
    import torch

    from omega_training.models.checkpoint import load_checkpoint

    network = omega_env.jax.make_network(OMEGA, width=16)
    params = network.init(KEY)
    params["groups"] += 0.02
    network.save(params, tmp_path / "new" / "jax.safetensors")
    assert jax.tree.all(
        jax.tree.map(np.array_equal, network.load(tmp_path / "new" / "jax.safetensors"), params)
    )
    model = load_checkpoint(tmp_path / "new" / "jax.safetensors").model
    states = OMEGA.from_positions(through_games(OMEGA.game, 2))
    legal = np.array(states.legal_action_mask & ~states.terminated[:, None])

    def loss(logits, values, win_logits):
        return (logits[legal] ** 2).mean() + (values**2).mean() + win_logits[:, 0].mean()

    wanted = loss(*model(torch.tensor(np.asarray(states.observation)))[:3])
    wanted.backward()
    value, gradients = jax.jit(
        jax.value_and_grad(lambda p: loss(*network.apply(p, states.observation)))
    )(params)
    assert value == pytest.approx(wanted.item(), rel=1e-4)
    for name, weights in model.network.named_parameters():
        np.testing.assert_allclose(
            gradients[name], weights.grad, atol=2e-3, rtol=1e-2, err_msg=name
        )
    assert len(np.unique(params["stem"])) < 0.7 * params["stem"].size


@pytest.mark.parametrize(("weights", "is_symmetric"), [("expert", True), ("expert-v1", False)])
def test_a_saved_network_says_truly_whether_it_is_symmetric(weights, is_symmetric, tmp_path):
    network = omega_env.jax.make_network(OMEGA)
    network.save(network.load(weights), tmp_path / "again.safetensors")
    saved = read_stored(tmp_path / "again.safetensors")
    assert saved.blueprint.options["symmetric"] == is_symmetric


def test_the_network_takes_any_leading_axes_and_number_type():
    network, planes = omega_env.jax.make_network(OMEGA), np.zeros((2, 3, *OMEGA.observation_shape))
    params = jax.eval_shape(network.init, KEY)
    for given, leading in ((planes, (2, 3)), (planes[0, 0].astype(np.int8), ())):
        outputs = jax.eval_shape(network.apply, params, given)
        assert [one.shape for one in outputs] == [(*leading, size) for size in (20, 2, 2)]


def test_a_temperature_draws_from_the_tempered_policy():
    position = Position.from_moves(OMEGA.game, [0, 9])
    states = OMEGA.from_positions([position] * 2000)
    moves = jax.jit(OMEGA.policy("expert-v2:temperature=3"))(states, KEY)
    policy = make_agent("expert-v2:temperature=3").analyse(position).policy
    np.testing.assert_allclose(np.bincount(moves, minlength=20) / 2000, policy, atol=0.035)


@pytest.mark.parametrize(
    ("agent", "options", "calls_the_host"),
    [
        ("random", {}, False),
        ("expert:temperature=2", {}, False),
        ("expert", {"on_host": True}, True),
        ("expert:8", {}, True),
        ("greedy", {}, True),
    ],
)
def test_only_other_agents_call_the_host(agent, options, calls_the_host):
    states = jax.eval_shape(jax.vmap(OMEGA.init), jax.random.split(KEY, 2))
    program = str(jax.make_jaxpr(OMEGA.policy(agent, **options))(states, KEY))
    assert ("callback" in program) == calls_the_host
    assert "f64" not in program and "i64" not in program
    assert program.count("dot_general") == program.count("precision=(Precision.HIGHEST")


def test_nothing_has_64_bits_even_where_jax_allows_them():
    network = omega_env.jax.make_network(OMEGA)
    with jax.enable_x64(True):
        states = jax.eval_shape(jax.vmap(OMEGA.init), jax.random.split(KEY, 2))
        outputs = jax.eval_shape(
            network.apply, jax.eval_shape(network.init, KEY), states.observation
        )
        moves = jax.eval_shape(OMEGA.policy("expert:temperature=2"), states, KEY)
    kinds = [one.dtype.name for one in (states.observation, *outputs, moves)]
    assert kinds == ["int8", "float32", "float32", "float32", "int32"]


def test_symmetries_work_under_jit():
    game, turns = OMEGA.game, np.arange(12)
    states = OMEGA.from_positions(list(through_games(game, 1))[:12])
    for transform, values in (
        (game.transform_planes, states.observation),
        (game.transform_actions, states.legal_action_mask),
    ):
        wanted = transform(np.asarray(values), turns)
        np.testing.assert_array_equal(jax.jit(transform)(values, jnp.asarray(turns)), wanted)
        np.testing.assert_array_equal(jax.vmap(transform)(values, turns), wanted)
        np.testing.assert_array_equal(jax.jit(lambda v, f=transform: f(v, 5))(values)[5], wanted[5])


def test_what_does_not_fit_the_network_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs an env with planes='groups'"):
        omega_env.jax.make_network(omega_env.jax.make("omega"))
    network = omega_env.jax.make_network(omega_env.jax.make("omega", planes="graph"))
    with pytest.raises(InputError, match="with the planes 'groups'"):
        network.load("expert")
    with pytest.raises(InputError, match="expected planes of shape"):
        network.apply(network.load("expert-v2"), np.zeros((3, 3, 5)))
    with pytest.raises(InputError, match="params are a dict of stem"):
        network.save({"params": 1}, tmp_path / "a.safetensors")
