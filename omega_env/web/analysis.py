"""What an analyst makes of a position or a game, as plain values."""

import functools
import time

import numpy as np

from omega_env.analysis.game_report import Annotator, turn_points
from omega_env.analysis.games import GameAnalysis, batches_of, review, study
from omega_env.analysis.moves import Analyst, Findings, exact_values
from omega_env.core.game import Game
from omega_env.web.answers import Answer
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

_SECONDS_PER_ANSWER = 0.5  # how often a long review reports its progress


def of_position(question: Question, roster: Roster) -> Answer:
    """The analyst's policy, and the solver's best moves. Chances come only from the review."""
    position, names = question.position, question.play.game.action_names
    if position.is_over:
        return {"policy": {}, "best": [], "exact": False, "estimates": True}
    with roster.agent(question.field("agent", str), len(question.play.moves), "analyse") as agent:
        policy, shares = agent.analyse(position.copy())
    policy, legal = np.nan_to_num(policy), position.legal_actions()
    exact = None if shares is None else exact_values(position)
    merits = policy if exact is None else exact
    best = [action for action in legal if merits[action] == merits[legal].max()]
    return {
        "policy": {names[action]: float(policy[action]) for action in legal},
        "best": [] if len(best) == len(legal) > 1 else [names[action] for action in best],
        "exact": exact is not None,
        "estimates": shares is not None,
    }


def of_game(question: Question, roster: Roster) -> Answer:
    """The review of `omega analyse`, or else how many of its batches are `done` so far.

    The `variations` are reviewed first, so that what they showed holds in this game too.
    """
    name, seed, record = question.field("agent", str), roster.seed or 0, question.record()
    variations, deadline = question.variations(), time.monotonic() + _SECONDS_PER_ANSWER
    batches = [batch for one in (*variations, record) for batch in batches_of(one)]
    with roster.agent(name, 0, "analyse") as agent:
        analyst = Analyst(agent, seed, _findings(roster, name, record.game))
        for done in range(question.count("done"), len(batches)):
            study(analyst, batches[done])
            if time.monotonic() > deadline:
                return {"done": done + 1, "total": len(batches) + 1}
        for variation in variations:
            review(analyst, variation)
        analysis = GameAnalysis(record, name, seed, review(analyst, record))
        last = analyst.value(question.position)

    words, game = Annotator(analysis), record.game
    steps = [
        {
            "number": step.number,
            "player": step.player,
            "mover": words.mover(step),
            "before": step.win_probabilities,
            "after": step.shares_after,
            "best": game.action_names[step.best],
            "points": turn_points(step),
            "verdict": words.verdict(step),
        }
        for step in analysis.steps
    ]
    return {
        "steps": steps,
        "shares": [*(step["before"] for step in steps), last.shares.tolist()],
        "best": None if question.position.is_over else game.action_names[last.best],
        "costliest": [step.number for step in words.costliest],
        "mistakes": [step.number for step in analysis.mistakes],
        "summary": f"{words.finding()} {words.losses()}" if steps else "",
        "colours": [question.position.colour_of(player) for player in range(game.players)],
    }


@functools.lru_cache(maxsize=8)
def _findings(roster: Roster, analyst: str, game: Game) -> Findings:
    """Kept between requests, so that one more move costs only its own searches."""
    return Findings({}, {})
