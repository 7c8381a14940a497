"""What an analyst makes of a position or a move, as plain values."""

import numpy as np

from omega_env.agents import Analysis
from omega_env.analysis.game_report import points_lost, verdict
from omega_env.analysis.games import Move, annotate
from omega_env.analysis.moves import exact_shares, exact_values, expected_shares, final_shares
from omega_env.arrays import Floats
from omega_env.core.dice import Dice
from omega_env.core.position import Position
from omega_env.errors import InputError
from omega_env.web.answers import Answer
from omega_env.web.questions import Question
from omega_env.web.roster import Roster


def of_position(question: Question, roster: Roster) -> Answer:
    position, names = question.position, question.play.game.action_names
    policy, shares = _opinion(position, question, roster)
    policy, legal = np.nan_to_num(policy), position.legal_actions()
    exact = None if shares is None or position.is_over else exact_values(position)
    if exact is not None:
        shares = exact_shares(position, exact[legal].max())
    merits = policy if exact is None else exact
    best = [action for action in legal if merits[action] == merits[legal].max()]
    return {
        "policy": {names[action]: float(policy[action]) for action in legal},
        "shares": None if shares is None else np.nan_to_num(shares).tolist(),
        "best": [] if len(best) == len(legal) > 1 else [names[action] for action in best],
        "exact": exact is not None,
        "player": None if position.is_over else position.player,
        "rolled": question.play.before_roll is not None,
    }


def of_last_move(question: Question, roster: Roster) -> Answer:
    """The step just as `omega analyse` finds it, with the same analyst and seed."""
    play, game, number = question.play, question.play.game, len(question.play.moves)
    if not number:
        raise InputError("no move has been made")
    before = play.rewound(number - 1).position
    move = Move(before, number, play.moves[-1], number <= question.opening)
    with roster.agent(question.field("agent", str), number, "analyse") as agent:
        step = annotate(move, agent, roster.seed or 0)
    return {
        "number": number,
        "player": step.player,
        "colour": game.title_of(before.row, step.player),
        "colours": [play.position.colour_of(player) for player in range(game.players)],
        "before": np.nan_to_num(step.win_probabilities).tolist(),
        "after": np.nan_to_num(step.shares_after).tolist(),
        "best": game.action_names[step.best],
        "loss": step.loss,
        "points": 0 if step.is_opening else points_lost(step),
        "mistake": step.is_mistake,
        "verdict": verdict(game, step),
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
    name = question.field("agent", str)
    if position.is_over:
        return Analysis(np.zeros(position.game.actions, np.float32), final_shares(position))
    with roster.agent(name, len(question.play.moves), "analyse") as agent:
        return agent.analyse(position.copy())
