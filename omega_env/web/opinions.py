"""What an agent makes of a position, as plain values."""

from collections.abc import Iterator

import numpy as np

from omega_env.agents import Analysis
from omega_env.core.position import Position
from omega_env.errors import InputError
from omega_env.web.answers import Answer
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

_ROLLS_AHEAD = 2  # enough to see past a skipped turn


def analysis(question: Question, roster: Roster) -> Answer:
    position = question.position
    policy, shares = _opinion(position, question, roster)
    chances, names = np.nan_to_num(policy).tolist(), position.game.action_names
    return {
        "policy": {names[action]: chances[action] for action in position.legal_actions()},
        "shares": None if shares is None else np.nan_to_num(shares).tolist(),
        "player": None if position.is_over else position.player,
        "rolled": question.play.before_roll is not None,
    }


def before_roll(question: Question, roster: Roster) -> Answer:
    """The win probabilities that the last move left, without the luck of the roll after it."""
    if question.play.before_roll is None:
        raise InputError("no roll followed the last move")
    estimates, chances = [], []
    for position, chance in _rolled(question.play.before_roll, _ROLLS_AHEAD):
        if (estimate := _opinion(position, question, roster).win_probabilities) is not None:
            estimates.append(np.nan_to_num(estimate))
            chances.append(chance)
    return {"before_roll": np.average(estimates, 0, chances).tolist() if chances else None}


def _rolled(position: Position, most_rolls: int) -> Iterator[tuple[Position, float]]:
    """Each position with no roll due that so many rolls can lead to, and its probability."""
    if not position.needs_roll:
        yield position, 1.0
    elif most_rolls:
        faces = position.game.faces
        for face in range(1, faces + 1):
            after = position.copy()
            after.roll(face)
            yield from ((end, chance / faces) for end, chance in _rolled(after, most_rolls - 1))


def _opinion(position: Position, question: Question, roster: Roster) -> Analysis:
    agent, game = question.field("agent", str), position.game
    if not position.is_over:
        return roster.analyse(agent, position, len(question.play.moves))
    winners = np.eye(game.players, dtype=np.float32)
    final = winners.mean(axis=0) if position.winner is None else winners[position.winner]
    return Analysis(np.zeros(game.actions, np.float32), final)
