"""The contract that every game keeps, as a check that needs no test framework."""

import contextlib
import io
import json
import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Row, Rows, Streams
from omega_env._utils.errors import InputError, true_or_false, whole_number
from omega_env.agents import make_agent
from omega_env.batching.batch import Batch
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core import flow, interface
from omega_env.core import row as slots
from omega_env.core.game import Game
from omega_env.core.position import Position, trusted_position
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import BOARD, FINISHED, NOBODY, PLAYER, STATUS, WINNER
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.single import SingleAgentEnv
from omega_env.games import make_game, self_contained
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules
from omega_env.render.svg import to_svg

__all__ = ["ContractError", "check_game"]

_MOST_GAMES, _MOST_STEPS = 100_000, 200_000
_REORDERINGS, _PICTURES = 20, 4  # tried in each game
_NO_MOVE = "the mover has no legal action; end the game, or offer a pass"
_NO_DICE = np.zeros(1, np.uint64)


class ContractError(AssertionError):
    """A game breaks the contract. The message says how, and after which steps."""


def check_game(
    game: Game | str, *, games: int = 10, seed: int = 0, environments: bool = True
) -> None:
    """Play random games, and raise `ContractError` at the first fault, with the moves to it.

    That covers the options and the names of actions; that every position is valid and every
    game ends; that the compiled functions agree with each other and with the Python half; the
    bounds of the planes; the symmetries; scenes and diagrams; and the claims of `fills_up` and
    `fixed_order`. It cannot tell whether the rules are those that you meant.

    With `environments`, it goes on to a batch, a search, and PettingZoo's and Gymnasium's own
    checkers. Most of the compiling is for these.
    """
    if isinstance(game, type):
        raise InputError(f"{game.__name__} is a class; pass a game, as {game.__name__}()")
    game, rng = make_game(game), np.random.default_rng(whole_number("seed", seed, 0))
    _check_description(game)
    games = whole_number("games", games, 1, _MOST_GAMES)
    traces = [_random_trace(game, rng) for _ in range(games)]
    for trace in traces:
        again = _replay(game, trace.steps)
        is_same = again is not None and np.array_equal(again.rows, trace.rows)
        trace.require(is_same, "the same steps must always lead to the same position")
        trace.require(trace.rows[-1, STATUS] != slots.FORFEITED, "only a caller may forfeit")
        legal, colours = _probed(trace)
        _check_leaves(trace, rng)
        _check_scores(trace)
        if game.fills_up:
            _check_filling(trace, legal, colours)
            _check_reordering(trace, colours, rng)
        _check_planes(trace)
        _check_symmetries(trace)
        _check_pictures(trace)
    if game.fixed_order:
        _check_fixed_order(game, traces)
    if true_or_false("environments", environments):
        _check_search(traces[0], seed)
        _check_environments(game, seed)


class _Ply(NamedTuple):
    number: int  # an action, or the face of a roll
    is_roll: bool = False


class _Trace(NamedTuple):
    game: Game
    steps: list[_Ply]
    rows: Rows  # before each step, and after the last

    def require(self, holds: object, promise: str, after: int | None = None) -> None:
        """Raise unless `holds`, naming the position that `after` steps lead to, or the last."""
        if holds:
            return
        steps = self.steps[:after]
        moves = " ".join(self.game.action_names[step.number] for step in steps if not step.is_roll)
        where = f"after the moves {moves!r}" if steps else "at the start"
        if rolls := [step.number for step in steps if step.is_roll]:
            where += f" with the rolls {rolls}"
        raise ContractError(f"{self.game!r}: {promise} ({where})")

    def moving(self) -> list[int]:
        """The indices of the rows in which someone is to move."""
        return [index for index, step in enumerate(self.steps) if not step.is_roll]


def _random_trace(game: Game, rng: np.random.Generator) -> _Trace:
    steps: list[_Ply] = []
    row = game.start()
    rows, trace = [], _Trace(game, steps, np.empty((0, 0), np.int16))
    is_row = isinstance(row, np.ndarray) and row.dtype == "i2" and row.shape == (game.row_length,)
    trace.require(is_row, "start() must return a row that row_with() has made")
    trace.require(not np.shares_memory(row, game.start()), "start() must return a new row")
    while True:
        if flow.first_invalid(game.rules, row[None]) != NOBODY:
            trace.require(False, _fault_in(game, row))
        rows.append(row.copy())
        if row[STATUS] >= FINISHED:
            return trace._replace(rows=np.array(rows))
        if len(steps) == _MOST_STEPS:
            raise ContractError(
                f"{game!r}: a random game had not ended after {_MOST_STEPS:,} steps; "
                "set STATUS to TRUNCATED at a limit"
            )
        if row[STATUS] == slots.TO_ROLL:
            steps.append(_Ply(int(rng.integers(game.faces)) + 1, is_roll=True))
        else:
            legal = trusted_position(game, row).legal_actions()
            trace.require(legal, _NO_MOVE)
            steps.append(_Ply(int(rng.choice(legal))))
        trace.require(_take(game, row, steps[-1]), "mark_legal allows what is_legal forbids")


def _replay(game: Game, steps: Iterable[_Ply]) -> _Trace | None:
    """The trace of these steps, or None if one of them is not allowed."""
    row, taken = game.start(), list(steps)
    rows = [row.copy()]
    for step in taken:
        if not _take(game, row, step):
            return None
        rows.append(row.copy())
    return _Trace(game, taken, np.array(rows))


def _take(game: Game, row: Row, step: _Ply) -> bool:
    if not step.is_roll:
        return flow.try_checked_step(game.rules, row, step.number) >= 0
    if row[STATUS] != slots.TO_ROLL:
        return False
    flow.roll_once(game.rules, row, step.number, _NO_DICE)
    return True


def _fault_in(game: Game, row: Row) -> str:
    """Why a row that the game itself has made is no position."""
    board = row[BOARD : BOARD + game.cells]
    if board.min() < 0 or board.max() > game.players:
        return f"a cell must hold 0, or a colour from 1 to {game.players}"
    if not np.array_equal(row[BOARD:], game.row_with(board)[BOARD:]):
        return "the board by cells and the board by squares differ; write cells with set_cell"
    if row[STATUS] == slots.TO_ROLL and not game.faces:
        return "STATUS is TO_ROLL, but the game's `faces` is 0"
    if row[STATUS] == slots.TO_MOVE and not trusted_position(game, row).legal_actions():
        return _NO_MOVE
    header, own = row[: slots.OWN_SLOTS].tolist(), row[slots.OWN_SLOTS : BOARD].tolist()
    return (
        f"the header {header} is out of range, or has a WINNER before the game has FINISHED, "
        f"or is_valid refuses it with the slots {own}"
    )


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


@kernel
def _probe(
    rules: Rules, rows: Rows, legal: Mask, marked: Mask, colours: Ints, ratings: Array
) -> None:
    for game in range(len(rows)):
        for action in range(rules.actions):
            legal[game, action] = interface.is_legal(rules, rows[game], action)
        interface.mark_legal(rules, rows[game], marked[game])
        colours[game] = interface.placed_colour(rules, rows[game])
        interface.rate_greedily(rules, rows[game], ratings[game, 0])
        interface.rate_heuristically(rules, rows[game], ratings[game, 1])


@kernel
def _finish(rules: Rules, rows: Rows, streams: Streams, estimates: Array, estimated: Mask) -> None:
    """What `mcts` does at a leaf."""
    for game in range(len(rows)):
        estimated[game] = interface.estimate_wins(rules, rows[game], estimates[game])
        if not estimated[game] and rows[game, STATUS] < FINISHED:
            interface.play_out(rules, rows[game], streams[game])


def _probed(trace: _Trace) -> tuple[Mask, Ints]:
    """The masks and the placed colours where someone is to move, checked on the way."""
    game, moving = trace.game, trace.moving()
    rows = trace.rows[moving]
    legal, marked = np.full((2, len(rows), game.actions), 7, np.int8)
    colours, ratings = np.empty(len(rows), np.int64), np.full((len(rows), 2, game.actions), np.nan)
    _probe(game.rules, rows, legal, marked, colours, ratings)
    for at, index in enumerate(moving):
        for holds, promise in [
            (np.array_equal(rows[at], trace.rows[index]), "only play and apply_roll change a row"),
            (np.array_equal(legal[at], marked[at]), "mark_legal must write is_legal's answers"),
            (1 <= colours[at] <= game.players, "placed_colour must be a colour, counted from 1"),
            (
                np.isfinite(ratings[at][:, legal[at] == 1]).all(),
                "rate_greedily and rate_heuristically must rate every legal action",
            ),
        ]:
            trace.require(holds, promise, index)
    return legal, colours


def _check_leaves(trace: _Trace, rng: np.random.Generator) -> None:
    game, rows = trace.game, trace.rows[:-1].copy()
    estimates = np.full((len(rows), game.players), np.nan, np.float32)
    estimated = np.empty(len(rows), np.int8)
    streams = consecutive_streams(int(rng.integers(2**32)), len(rows), FOR_AGENTS)
    _finish(game.rules, rows, streams, estimates, estimated)
    for index, row in enumerate(rows):
        if estimated[index]:
            is_shared = estimates[index].min() >= 0 and abs(estimates[index].sum() - 1) < 1e-3
            trace.require(is_shared, "estimate_wins must give shares that add up to 1", index)
        else:
            has_ended = row[STATUS] >= FINISHED and NOBODY <= row[WINNER] < game.players
            trace.require(has_ended, "play_out must end the game, and name any winner", index)


def _check_scores(trace: _Trace) -> None:
    game, by_colour = trace.game, np.empty(slots.COLOUR_SLOTS)
    for index, row in enumerate(trace.rows):
        scores = game.colour_scores(row)
        trace.require(len(scores) == game.players, "colour_scores needs one for each colour", index)
        by_colour[:] = np.nan
        flow.standings_of(game.rules, row, by_colour)
        margins = [game.margin(score, scores[0]) for score in scores]
        trace.require(
            np.allclose(by_colour[1 : game.players + 1] - by_colour[1], margins, atol=1e-6),
            "differences of standings must be the margins between colour_scores",
            index,
        )


def _check_filling(trace: _Trace, legal: Mask, colours: Ints) -> None:
    cells = trace.game.cells
    for at, index in enumerate(trace.moving()):
        action = trace.steps[index].number
        before, after = trace.rows[index : index + 2, BOARD : BOARD + cells]
        filled = np.where((np.arange(cells) == action) & (before == 0), colours[at], before)
        trace.require(
            np.array_equal(after, filled) and (action >= cells or before[action] == 0),
            "with fills_up, a step must put placed_colour on one empty cell, and do no more",
            index + 1,
        )
        trace.require(
            not at or (legal[at, :cells] <= legal[at - 1, :cells]).all(),
            "with fills_up, a cell that was illegal must stay so",
            index,
        )


def _check_reordering(trace: _Trace, colours: Ints, rng: np.random.Generator) -> None:
    moving = trace.moving()
    for one, other in rng.integers(len(moving), size=(_REORDERINGS if moving else 0, 2)):
        first, last = sorted((moving[one], moving[other]))
        steps = trace.steps[: last + 1]
        steps[first], steps[last] = steps[last], steps[first]
        reordered = _replay(trace.game, steps) if colours[one] == colours[other] else None
        if reordered and np.array_equal(reordered.rows[-1, BOARD:], trace.rows[last + 1, BOARD:]):
            reordered.require(
                np.array_equal(reordered.rows[-1, PLAYER:], trace.rows[last + 1, PLAYER:]),
                "with fills_up, the order in which cells were filled must make no difference",
            )


def _check_fixed_order(game: Game, traces: list[_Trace]) -> None:
    """The number of stones must say what comes next, alike in every game."""
    seen: dict[int, tuple[int, ...]] = {}
    for trace in traces:
        legal, colours = _probed(trace)
        for at, index in enumerate(trace.moving()):
            row, action = trace.rows[index], trace.steps[index].number
            board = row[BOARD : BOARD + game.cells]
            is_free = np.array_equal(legal[at, : game.cells], board == 0)
            trace.require(is_free, "with fixed_order, every empty cell must be legal", index)
            if action < game.cells:
                owner = game.colour_of(row, row[PLAYER])
                next_up = colours[at], owner, trace.rows[index + 1, STATUS]
                trace.require(
                    seen.setdefault(int(np.count_nonzero(board)), next_up) == next_up,
                    "with fixed_order, the number of stones must decide the turn and the end",
                    index,
                )


def _check_planes(trace: _Trace) -> None:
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


def _check_symmetries(trace: _Trace) -> None:
    game, observer = trace.game, observer_for(trace.game, FEATURES)
    planes, masks = observer.observe(trace.rows)
    for symmetry, image in enumerate(game.symmetries.tolist()):
        steps = (step if step.is_roll else _Ply(image[step.number]) for step in trace.steps)
        turned = _replay(game, steps)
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


def _check_pictures(trace: _Trace) -> None:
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


def _check_search(trace: _Trace, seed: int) -> None:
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
