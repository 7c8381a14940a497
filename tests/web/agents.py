"""Agents that the test server offers as if they had been named on its command line."""

import threading

SLOW = "python:tests.web.agents:slow"
BROKEN = "python:tests.web.agents:broken"
CHEAT = "python:tests.web.agents:cheat"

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
