"""What the server says to each request, as plain values."""

import time
from typing import Any

import numpy as np

from omega_env.analysis.moves import after, default_analyst
from omega_env.core.position import Position
from omega_env.records.files import numbered_lines
from omega_env.records.game_record import GameRecord, RecordParser
from omega_env.records.lines import lines_of_bytes
from omega_env.render.layout import Bounds, pointers
from omega_env.render.palette import contrasting
from omega_env.reports.report import describe_game
from omega_env.web.menu import exact_name
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

Answer = dict[str, Any]

_SECONDS_PER_ANSWER = 0.3  # for checking a record's games


def view(question: Question, roster: Roster) -> Answer:
    position, play = question.position, question.play
    game, scene = play.game, position.scene()
    names, is_played_out = game.action_names, position.is_over and question.forfeit is None
    return {
        "title": game.title,
        "board": describe_game(game),
        "agents": roster.agents_for(game),
        "rules": game.commentary.rules(game),
        "default_agent": roster.default_for(game),
        "default_analyst": default_analyst(game),
        "levels": [level._asdict() for level in roster.levels_for(game)],
        "places": {},
        "task": game.commentary.task(position),
        "scene": scene,
        "bounds": Bounds.of(scene)._asdict(),
        "pointers": list(pointers(scene)),
        "inks": [contrasting(colour.fill) for colour in scene.colours],
        "legal": [names[action] for action in position.legal_actions()],
        "targets": _targets(position),
        "extra_actions": names[game.cells :],
        "player": None if position.is_over else position.player,
        "winner": position.winner,
        "result": _result(position),
        "reason": game.commentary.result(position) if is_played_out else "",
        "movers": play.movers,
        "rolls": play.rolls,
        "events": [event._asdict() for event in play.events],
        "turns": [turn._asdict() for turn in play.turns],
    }


def agent_move(question: Question, roster: Roster) -> Answer:
    action = roster.act(question.field("agent", str), question.position, len(question.play.moves))
    return {"move": question.play.game.action_names[action]}


def _targets(position: Position) -> dict[str, str]:
    """The cell for each legal action: its own, or the one that it fills, as a dropped disc does."""
    game, legal = position.game, position.legal_actions()
    cells = {action: action for action in legal if action < game.cells}
    for action in legal[len(cells) :]:
        changed = np.flatnonzero(after(position, action).board != position.board).tolist()
        if len(changed) == 1 and changed[0] not in cells.values():
            cells[action] = changed[0]
    names = [cell.name for cell in position.scene().cells]
    return {game.action_names[action]: names[cell] for action, cell in cells.items()}


def _result(position: Position) -> str:
    return position.game.verdict(position.row) if position.is_over else "Unfinished"


def saved_record(question: Question) -> Answer:
    return {"text": question.record().to_line()}


def opened_records(data: bytes, name: str, done: int) -> Answer:
    """Some more of a record's games, after the first `done`, so that a large one opens at once."""
    lines = list(lines_of_bytes(data, name))
    numbered, parser, games = list(numbered_lines(lines, name).items()), RecordParser(), []
    deadline = time.monotonic() + _SECONDS_PER_ANSWER
    for number, line in numbered[done:]:
        games.append(_opened(number, parser.checked(line)))
        if time.monotonic() > deadline:
            break
    warning = "The last line is cut short, and is left out." if lines[-1].is_torn else ""
    return {"games": games, "total": len(numbered), "warning": warning}


def _opened(number: int, record: GameRecord) -> Answer:
    game, last = record.game, record.final_position()
    return {
        "number": number,
        "game": exact_name(game),
        "options": game.options,
        "moves": [game.action_names[move] for move in record.moves],
        "rolls": record.rolls,
        "forfeit": record.forfeit,
        "opening": record.opening,
        "agents": record.agents,
        "credited": record.authors,
        "result": _result(last),
        "outcome": _named_outcome(record, last),
    }


def _named_outcome(record: GameRecord, last: Position) -> tuple[int, str] | None:
    """A player and what they did. A colour alone does not say who won, since players may swap."""
    player, verb = (last.winner, "wins") if record.forfeit is None else (last.player, "forfeits")
    if player is None:
        return None
    return player, f"{verb} as {record.game.title_of(last.row, player)}"
