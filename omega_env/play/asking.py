"""Asks an agent for moves without trusting it: a failure costs only the game that it happens in."""

import numpy as np

from omega_env.agents.protocol import BatchAgent, choose_unchecked
from omega_env.arrays import Ints, Rows, Streams
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import NOBODY
from omega_env.escaping import in_one_line
from omega_env.play.blame import raise_unless_agents_fault

#: By row, why an agent's action is not to be played.
Faults = dict[int, str]


def ask(agent: BatchAgent, game: Game, rows: Rows, streams: Streams) -> tuple[Ints, Faults]:
    """An action for each row, and the faults among them."""
    actions = np.full(len(rows), NOBODY, np.int64)
    faults: Faults = {}
    # An agent that gains nothing from a batch may still mind being asked twice.
    if not agent.is_batched or _try(agent, game, rows, streams, actions):
        for row in range(len(rows)):
            one = slice(row, row + 1)
            if fault := _try(agent, game, rows[one], streams[one], actions[one]):
                faults[row] = fault

    checked = 0
    while (found := flow.first_illegal(game.rules, rows[checked:], actions[checked:])) != NOBODY:
        row = checked + found
        faults.setdefault(row, str(Position(game, rows[row]).refusal(int(actions[row]))))
        checked = row + 1
    return actions, faults


def _try(agent: BatchAgent, game: Game, rows: Rows, streams: Streams, actions: Ints) -> str | None:
    """Fill in `actions` and advance `streams`, or change neither and say what went wrong."""
    advanced = streams.copy()
    try:
        chosen = np.asarray(choose_unchecked(agent, game, rows.copy(), advanced))
        np.copyto(actions, chosen.reshape(actions.shape), casting="same_kind")
    except BaseException as error:  # SystemExit and asyncio's CancelledError are no Exceptions
        raise_unless_agents_fault(error)
        return f"raised {in_one_line(error)}"
    streams[:] = advanced
    return None
