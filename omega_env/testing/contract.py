"""`check_game`, with the checks of a game's options, planes, symmetries and pictures."""

import contextlib
import io
import json
import warnings

import numpy as np

from omega_env._utils.errors import InputError, true_or_false, whole_number
from omega_env.agents import make_agent
from omega_env.batching.batch import Batch
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import PLAYER, WINNER
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.single import SingleAgentEnv
from omega_env.games import make_game
from omega_env.games.catalogue import self_contained
from omega_env.render.svg import to_svg
from omega_env.testing.rules import check_fixed_order, check_rules
from omega_env.testing.traces import ContractError, Step, Trace, random_trace, replay

_PICTURES = 4  # of each game, since they are slow to draw


def check_planes(trace: Trace) -> None:
    game, observer = trace.game, observer_for(trace.game, FEATURES)
    is_cell = np.isin(np.arange(game.grid.squares), game.grid.square_of).reshape(game.grid.shape)
    low, high = np.array([(plane.low, plane.high) for plane in observer.planes]).T
    for player in range(game.players):
        seen = observer.observations(trace.rows, np.full(len(trace.rows), player))
        is_wrong = np.where(is_cell[..., None], (seen < low) | (seen > high), seen != 0)
        for index, *square, depth in np.argwhere(is_wrong)[:1].tolist():
            plane = observer.planes[depth]
            trace.require(
                False,
                f"the plane {plane.name!r} holds {seen[index, *square, depth]}, and must hold "
                f"from {plane.low} to {plane.high} on the board and 0 off it",
                index,
            )


def check_symmetries(trace: Trace) -> None:
    game, observer = trace.game, observer_for(trace.game, FEATURES)
    planes, masks = observer.observe(trace.rows)
    for symmetry, image in enumerate(game.symmetries.tolist()):
        steps = (step if step.is_roll else Step(image[step.number]) for step in trace.steps)
        turned = replay(game, steps)
        promise = f"symmetry {symmetry} must not change the"
        trace.require(turned is not None, f"{promise} legal actions")
        assert turned is not None
        turned_planes, turned_masks = observer.observe(turned.rows)
        for what, found, wanted in [
            ("legal actions", turned_masks, game.transform_actions(masks, symmetry)),
            ("mover or the result", *(one.rows[:, PLAYER : WINNER + 1] for one in (turned, trace))),
            ("observations", turned_planes, game.transform_planes(planes, symmetry)),
        ]:
            for index in np.argwhere(found != wanted)[:1, 0].tolist():
                trace.require(False, f"{promise} {what}", index)
        is_same = game.colour_scores(turned.rows[-1]) == game.colour_scores(trace.rows[-1])
        trace.require(is_same, f"{promise} scores")


def check_pictures(trace: Trace) -> None:
    game = trace.game
    for index in np.linspace(0, len(trace.steps), _PICTURES, dtype=int).tolist():
        position = Position(game, trace.rows[index].copy())
        scene = position.scene()
        shown = [cell.colour for cell in scene.cells]
        trace.require(shown == position.board.tolist(), "the scene must show every cell", index)
        trace.require(scene.status and to_svg(scene), "the scene needs a status", index)
        for action in np.flatnonzero(position.action_mask() == 0)[:1].tolist():
            trace.require(str(position.refusal(action)), "a refusal needs a reason", index)
        # `arrange` may refuse a finished game, and a game need not read diagrams at all.
        if not position.is_over and type(game).arrange is not Game.arrange:
            try:
                board = Position.from_diagram(game, str(position)).board
            except InputError as error:
                trace.require(False, f"its own diagram must be read back: {error}", index)
            trace.require(np.array_equal(board, position.board), "arrange must keep a board", index)


_MOST_GAMES = 100_000


def check_game(
    game: Game | str, *, games: int = 10, seed: int = 0, environments: bool = True
) -> None:
    """Play random games, and check everything that the rest of the package relies on.

    That covers the options and the names of actions; that every position is valid and every
    game ends; that the compiled functions agree with each other and with the Python half; the
    bounds of the planes; the symmetries; scenes and diagrams; and the claims of `fills_up` and
    `fixed_order`. It cannot tell whether the rules are those that you meant.

    Args:
        game: A game with its options, registered or not, or a registered name.
        games: How many random games to play.
        seed: Of those games.
        environments: Whether to go on to a batch, a search, and PettingZoo's and Gymnasium's own
            checkers. Most of the compiling is for these.

    Raises:
        ContractError: At the first fault, with the moves that lead to it.

    Example:
        >>> import omega_env
        >>> check_game(omega_env.make_game("omega", size=3, players=3))
    """
    if isinstance(game, type):
        raise InputError(f"{game.__name__} is a class; pass a game, as {game.__name__}()")
    game, rng = make_game(game), np.random.default_rng(whole_number("seed", seed, 0))
    _check_description(game)
    traces = [random_trace(game, rng) for _ in range(whole_number("games", games, 1, _MOST_GAMES))]
    for trace in traces:
        check_rules(trace, rng)
        check_planes(trace)
        check_symmetries(trace)
        check_pictures(trace)
    if game.fixed_order:
        check_fixed_order(game, traces)
    if true_or_false("environments", environments):
        _check_search(traces[0], seed)
        _check_environments(game, seed)


def _check_description(game: Game) -> None:
    def require(holds: object, promise: str) -> None:
        if not holds:
            raise ContractError(f"{game!r}: {promise}")

    try:
        again = type(game)(**self_contained(json.loads(json.dumps(game.options))))
    except (TypeError, ValueError) as error:
        require(False, f"options must be plain values that the constructor takes ({error})")
    require(again == game, "the options that a game reports must make an equal game")
    require(
        np.array_equal(again.start(), game.start()) and again.action_names == game.action_names,
        "the options that a game reports must be all those that it was made with",
    )
    names, symbols = game.action_names, [colour.symbol for colour in game.colours]
    require(len(set(names)) == len(names), "every action needs a name of its own")
    require(
        all(name == "".join(name.split()).lower() and not name.isdecimal() for name in names),
        "the name of an action is in lower case, has no spaces, and is no number",
    )
    require(
        len(set(symbols)) == len(symbols) and all(len(s) == 1 and s.isupper() for s in symbols),
        "every colour needs a capital letter of its own",
    )


def _check_search(trace: Trace, seed: int) -> None:
    for name in ("greedy", "heuristic", "mcts:20"):
        agent = make_agent(name, seed)
        for index in trace.moving()[::5]:
            position = Position(trace.game, trace.rows[index].copy())
            is_legal = agent.act(position) in position.legal_actions()
            trace.require(is_legal, f"{name} must find a legal action", index)


def _check_environments(game: Game, seed: int) -> None:
    from gymnasium.utils.env_checker import check_env
    from pettingzoo.test import api_test, seed_test  # which loads pytest, where there is one

    batch, agent = Batch(game, 8, reward="margin", shaped=True), make_agent("random", seed)
    batch.reset(seed)
    for _ in range(2 * game.actions):
        if not np.isfinite(batch.step(agent.act_batch(batch)).rewards).all():
            raise ContractError(f"{game!r}: standings must be finite, for the margin reward")
    # The checkers print, and give advice that PettingZoo waives for its own board games.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        try:
            api_test(BoardGameEnv(game), num_cycles=50)
            seed_test(lambda: BoardGameEnv(game), num_cycles=10)
            check_env(SingleAgentEnv(game), skip_render_check=True)
        except AssertionError as error:
            raise ContractError(f"{game!r} fails a standard checker: {error}") from error
