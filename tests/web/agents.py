"""Agents that the test server offers as if they had been named on its command line."""

import threading

import numpy as np

from omega_env import Position
from omega_env.agents.protocol import Analysis, BatchAgent

SLOW = "python:tests.web.agents:slow"
BROKEN = "python:tests.web.agents:broken"
CHEAT = "python:tests.web.agents:cheat"
ANALYST = "python:tests.web.agents:analyst"

is_thinking = threading.Event()
may_answer = threading.Event()


def slow(position):
    """Thinks for as long as the test wants."""
    is_thinking.set()
    may_answer.wait(60)
    return position.legal_actions()[0]


def broken(position):
    raise RuntimeError("<i>out of ideas</i>")


def cheat(position):
    return position.game.actions


class KnownViews(BatchAgent):
    """An analyst with known views. It likes the last cell, and all turns on two things.

    Player 0's chance is 0.7, less 0.4 for a stone on the first cell and 0.3 for a 5 on the die.
    """

    def choose(self, game, rows, streams):
        return np.array([Position(game, row).legal_actions()[-1] for row in rows])

    def analyse(self, position):
        policy = position.action_mask().astype(np.float32)
        policy[position.legal_actions()[-1]] += policy.sum()
        chance = 0.7 - 0.4 * bool(position.board[0]) - 0.3 * (position.scene().die == 5)
        return Analysis(policy / policy.sum(), np.array([chance, 1 - chance]))


analyst = KnownViews()
