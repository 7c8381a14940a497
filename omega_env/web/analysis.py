"""What an agent makes of a position, as plain values."""

import numpy as np

from omega_env.agents import Analysis
from omega_env.analysis.moves import expected_shares, final_shares
from omega_env.arrays import Floats
from omega_env.core.dice import Dice
from omega_env.core.position import Position
from omega_env.errors import InputError
from omega_env.web.answers import Answer
from omega_env.web.questions import Question
from omega_env.web.roster import Roster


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

    def estimate(position: Position) -> Floats:
        if (shares := _opinion(position, question, roster).win_probabilities) is None:
            raise InputError(f"{question.field('agent', str)} has no win estimate")
        return shares

    expected = expected_shares(question.play.before_roll, estimate, Dice(seed=0))
    return {"before_roll": np.nan_to_num(expected).tolist()}


def _opinion(position: Position, question: Question, roster: Roster) -> Analysis:
    agent = question.field("agent", str)
    if position.is_over:
        return Analysis(np.zeros(position.game.actions, np.float32), final_shares(position))
    return roster.analyse(agent, position, len(question.play.moves))
