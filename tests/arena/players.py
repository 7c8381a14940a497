"""Agents with known faults, in a module so that workers and `python:` names can find them."""

import asyncio
import contextlib
import ctypes
import functools
import multiprocessing
import os
import sys

import numpy as np

from omega_env.agents.scripted import RandomAgent
from omega_env.core.row import BOARD
from tests.signals import kill_this_process


def first_cell(position):
    return position.legal_actions()[0]


def last_cell(position):
    return position.legal_actions()[-1]


def chatty(position):
    print("thinking")
    return first_cell(position)


def raises(position):
    raise RuntimeError("out of\nideas")


def only_as_white(position):
    return raises(position) if position.player else first_cell(position)


def exits(position):
    sys.exit(1)


def cancelled(position):
    raise asyncio.CancelledError


def loses_its_engine(position):
    raise BrokenPipeError(32, "the engine has gone")


def prints_from_c(position):
    ctypes.CDLL(None).puts(b"thinking")
    os.write(1, b"still thinking\n")
    return first_cell(position)


def moves_house(position):
    os.chdir(os.path.dirname(__file__))
    return first_cell(position)


@functools.cache
def _run_a_child():
    child = multiprocessing.get_context("spawn").Process(target=int)
    child.start()
    child.join()


def starts_a_process(position):
    _run_a_child()
    return first_cell(position)


def occupied(position):
    return int(np.flatnonzero(position.board)[0])


def returns_nothing(position):
    return None


def far_off(position):
    return 10**30


def dies_once(position):
    """Kills its process in mid-game, unless the file named by KILLED exists."""
    if np.count_nonzero(position.board) > 8:
        with contextlib.suppress(FileExistsError), open(os.environ["KILLED"], "x"):
            kill_this_process()
    return first_cell(position)


class AllergicToWhiteCorner(RandomAgent):
    """Fails a whole batch, after using its streams, if one game has a white first cell."""

    def choose(self, game, rows, streams):
        actions = super().choose(game, rows, streams)
        if (rows[:, BOARD] == 1).any():
            raise ValueError("white corner")
        return actions
