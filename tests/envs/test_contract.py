"""The contract that every game keeps in every kind of environment."""

import copy
import pickle
import warnings
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

from omega_env import IllegalActionError, InputError, Position, make_game
from omega_env.envs.aec import BoardGameEnv
from omega_env.games import game_names
from tests.envs.tables import KINDS, VARIANTS, Aec, Batch, Single, Vector, gymnasium_id, random_game

every_kind = pytest.mark.parametrize("kind", KINDS)
kinds_with_options = pytest.mark.parametrize("kind", [Aec, Single, Vector])
every_game = pytest.mark.parametrize("game", [make_game(name) for name in game_names()], ids=repr)
every_variant = pytest.mark.parametrize("game", VARIANTS, ids=repr)


def decoded(game, position, observation, observer):
    """The board, as read from the planes of stones."""
    own = position.colour_of(observer)
    colours = [*((own - 1 + seat) % game.players + 1 for seat in range(game.players)), 0]
    by_cell = np.array([observation[square][: len(colours)] for square in game.grid.cells])
    assert (by_cell.sum(axis=1) == 1).all()
    return (by_cell @ colours).tolist()


def due(position, player, reward):
    if reward == "margin":
        scores = position.scores()
        return position.game.margin(scores.pop(player), max(scores))
    if position.winner is None:
        return 0
    return 1 if position.winner == player else -1 / (position.game.players - 1)


@every_variant
def test_pettingzoos_checkers_pass(game):
    with warnings.catch_warnings():
        # Advice that PettingZoo waives by name for its own board games, which are built alike.
        warnings.filterwarnings("ignore", "Observation (is not|space for each agent probably)")
        api_test(BoardGameEnv(game), num_cycles=100)
        seed_test(lambda: BoardGameEnv(game), num_cycles=20)


@every_variant
@pytest.mark.parametrize("options", [{}, {"flat": True, "features": True}], ids=str)
def test_gymnasiums_checker_passes(game, options):
    env = gymnasium.make(gymnasium_id(game), game=game, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped, skip_render_check=bool(options) or game.cells > 100)


@every_kind
@every_variant
def test_observations_and_masks_show_the_true_position(kind, game):
    table = kind(game)
    actions = gymnasium.spaces.Discrete(game.actions, seed=0)
    off_board = np.ones(game.grid.shape, bool)
    off_board[tuple(np.transpose(game.grid.cells))] = False
    for step, view in enumerate(table.follow(table.reset(seed=0), seed=0)):
        position = table.position()
        assert view.observation.dtype == view.mask.dtype == np.int8
        assert np.flatnonzero(view.mask).tolist() == position.legal_actions()
        if not position.is_over:
            assert view.player == position.player
            assert view.mask[actions.sample(view.mask)]
        if step % 5 == 0 or view.is_over:
            assert view.observation in table.space
            assert not view.observation[off_board].any()
            assert decoded(game, position, view.observation, view.player) == position.board.tolist()


@every_kind
@every_game
def test_features_follow_the_planes_and_flat_is_the_same_scaled(kind, game):
    plain, rich, flat = kind(game), kind(game, features=True), kind(game, features=True, flat=True)
    games = [table.follow(table.reset(seed=0), seed=0) for table in (plain, rich, flat)]
    scale = np.maximum(rich.space.high, -rich.space.low)
    for one, with_features, flattened in zip(*games, strict=True):
        planes = with_features.observation
        assert planes in rich.space
        assert flattened.observation in flat.space
        assert np.array_equal(planes[..., : plain.space.shape[-1]], one.observation)
        assert np.allclose(flattened.observation, (planes / scale).ravel())


@every_kind
@every_variant
@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("shaped", [False, True])
def test_rewards_add_up_to_the_result(kind, game, reward, shaped):
    table = kind(game, reward=reward, shaped=shaped)
    *early, last = views = list(table.follow(table.reset(seed=2), seed=2))
    final = table.final_position()
    assert final.is_over
    assert (last.terminated, last.truncated) == (not final.is_truncated, final.is_truncated)
    assert shaped or not any(any(view.rewards.values()) for view in early)
    for player in last.rewards:
        total = sum(view.rewards[player] for view in views)
        assert total == pytest.approx(due(final, player, reward), abs=1e-4)


@every_kind
@every_game
def test_shaped_rewards_so_far_are_the_margin_so_far(kind, game):
    table, totals = kind(game, shaped=True), Counter()
    views = table.follow(table.reset(seed=0), seed=0)
    next(views)
    for view in views:
        totals.update(view.rewards)
        for player in () if view.is_over else view.rewards:
            margin = due(table.position(), player, "margin")
            assert totals[player] == pytest.approx(margin, abs=1e-4)


@every_kind
@every_game
def test_a_seed_decides_the_game(kind, game):
    table = kind(game)
    assert table.play(seed=5) == table.play(seed=5) == kind(game).play(seed=5)
    assert table.play(seed=5) != table.play(seed=6)


@every_kind
@every_game
def test_a_reset_without_a_seed_carries_on_from_the_last_seed(kind, game):
    def second_game():
        table = kind(game)
        table.play(seed=0)
        return [view.frozen() for view in table.follow(table.reset(), seed=0)]

    assert second_game() == second_game()


@every_kind
@every_game
def test_arrays_handed_out_never_change(kind, game):
    table, kept = kind(game), []
    for seed in (0, 1):
        kept += [(view, view.frozen()) for view in table.follow(table.reset(seed), seed)]
    assert all(view.frozen() == then for view, then in kept)


@every_kind
@every_game
def test_writing_to_arrays_handed_out_changes_no_game(kind, game):
    table, seen = kind(game), []
    for view in table.follow(table.reset(seed=0), seed=0):
        seen.append(view.frozen())
        view.observation[...] = 9
    assert seen == kind(game).play(seed=0)


@every_kind
@every_game
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_turn_continues_identically(kind, game, duplicate):
    table = kind(game, shaped=True)
    *_, view = table.follow(table.reset(seed=0), seed=0, steps=3)
    other = duplicate(table)
    rest, others_rest = ([v.frozen() for v in one.follow(view, seed=1)] for one in (table, other))
    assert len(rest) > 1
    assert rest == others_rest


@every_kind
def test_copies_of_a_new_env_roll_their_own_dice(kind):
    new = kind("oomw")
    tables = [copy.deepcopy(new) for _ in range(2)]
    one, other = ([view.frozen() for view in t.follow(t.reset(), seed=0)] for t in tables)
    assert one != other


@every_kind
def test_every_cell_of_the_largest_board_can_be_played(kind):
    table = kind("omega", size=10, **({"seat": 0} if kind in (Single, Vector) else {}))
    for cell in range(271):
        table.reset(seed=0)
        assert not table.step(cell).is_over
        assert np.flatnonzero(table.position().board).tolist() == [cell]


@every_kind
@every_game
@pytest.mark.parametrize("cast", [np.int16, np.uint8, np.array])
def test_actions_may_be_numpy_values(kind, game, cast):
    table, other = kind(game), kind(game)
    action = int(table.reset(seed=0).mask.argmax())
    other.reset(seed=0)
    assert table.step(cast(action)).frozen() == other.step(action).frozen()


def with_a_taken_cell(table):
    """Play on until some cell may not be chosen."""
    cells = table.env.game.cells
    return next(v for v in table.follow(table.reset(seed=0), seed=0) if not v.mask[:cells].all())


@every_kind
@every_game
def test_a_refused_action_changes_nothing(kind, game):
    options = {} if kind is Batch else {"illegal": "raise"}
    table, untouched = kind(game, **options), kind(game, **options)
    view, _ = with_a_taken_cell(table), with_a_taken_cell(untouched)
    taken = int(view.mask.argmin())
    with pytest.raises(IllegalActionError, match=f"cannot play {game.action_names[taken]} .*: .+"):
        table.step(taken)
    for action in (-1, game.actions, 2**40, 2**70, 0.5, float("nan"), None, [0, 1], "nowhere"):
        with pytest.raises(IllegalActionError):
            table.step(action)
    rest, expected = ([v.frozen() for v in t.follow(view, seed=1)] for t in (table, untouched))
    assert rest == expected


@kinds_with_options
@every_variant
def test_an_illegal_action_forfeits_and_a_reset_forgets_it(kind, game):
    table = kind(game)
    for action in (None, -1, 2**40):
        view = with_a_taken_cell(table)
        board = table.position().board
        last = table.step(int(view.mask.argmin()) if action is None else action)
        assert (last.terminated, last.truncated, last.mask.any()) == (True, False, False)
        assert last.rewards.pop(view.player) == -1
        assert all(paid == pytest.approx(1 / (game.players - 1)) for paid in last.rewards.values())
        assert np.array_equal(table.position().board, board)
    assert table.play(seed=3, steps=20) == kind(game).play(seed=3, steps=20)


@kinds_with_options
@every_game
def test_forfeiting_never_pays_better_than_losing(kind, game):
    table = kind(game, reward="margin")
    view = table.reset(seed=0)
    assert table.step(-1).rewards[view.player] == -64 < make_game("omega").margin(1, 2**72)


@every_kind
@every_game
def test_a_step_before_the_first_reset_is_refused(kind, game):
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        kind(game).step(0)


@kinds_with_options
@every_game
def test_a_game_can_start_from_moves_or_a_position(kind, game):
    moves, rolls = random_game(game, seed=0)
    start, unused = Position(game).follow(moves[:5], rolls)
    table = kind(game, **({} if kind is Aec else {"seat": start.player}))
    for options in ({"moves": moves[:5], "rolls": rolls}, {"position": start, "rolls": unused}):
        table.step(int(table.reset(seed=0, **options).mask.argmax()))
        table.reset(seed=0, **options)
        assert table.position() == start == Position(game).follow(moves[:5], rolls)[0]


@kinds_with_options
def test_a_diagram_takes_the_options_that_say_whose_turn_it_is(kind):
    table = kind("oomw", size=3, **({} if kind is Aec else {"seat": 1}))
    view = table.reset(seed=0, diagram="B .\n .\nG B", player=1, roll=5)
    assert (view.player, view.mask.tolist()) == (1, [1, 0, 0, 0, 1])


@kinds_with_options
@every_game
def test_a_refused_reset_leaves_the_game_running(kind, game):
    table = kind(game)
    view = table.reset(seed=0)
    over = Position.from_moves(game, *random_game(game, seed=0))
    for options, message in [
        ({"moves": [], "diagram": ""}, "give one start, not moves and diagram"),
        ({"moves": [10**6]}, "move 1"),
        ({"diagram": "?"}, "diagram, line 1"),
        ({"position": over}, "already over"),
        ({"position": Position(make_game("omega", size=2))}, "must be a position of"),
        ({"rolls": [0]}, "roll"),
        ({"move": [0]}, "unknown reset option 'move'; did you mean 'moves'"),
        ({"seed": -1}, "seed must be a whole number"),
    ]:
        with pytest.raises(InputError, match=message):
            table.reset(**{"seed": 9, **options})
    with pytest.raises(InputError, match="must be a dict"):
        table.env.reset(options=[0, 1])
    assert [one.frozen() for one in table.follow(view, seed=0)] == kind(game).play(seed=0)


@every_kind
@every_game
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature": True}, "did you mean 'features'"),
        ({"features": "yes"}, "true or false"),
        ({"flat": np.ones(2)}, "true or false"),
        ({"reward": "score"}, "choose from win, margin"),
        ({"illegal": "ignore"}, "illegal"),
        ({"render_mode": "text"}, "render_mode"),
    ],
    ids=str,
)
def test_bad_options_are_named(kind, game, options, message):
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=message):
        kind(game.name, **options)


@kinds_with_options
@every_game
def test_text_rendering_shows_the_board(kind, game):
    table = kind(game, render_mode="ansi")
    table.play(seed=0, steps=4)
    text = table.env.render()
    assert str(table.position()) in (text[1] if kind is Vector else text)


@kinds_with_options
@every_game
def test_human_rendering_prints_after_each_step(kind, game, capsys):
    table = kind(game, render_mode="human")
    for _ in table.follow(table.reset(seed=0), seed=0, steps=2):
        assert str(table.position()) in capsys.readouterr().out
