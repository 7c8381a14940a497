"""What the server says to each request, as plain values."""

import dataclasses
from typing import Any

from omega_env.analysis.game_report import distinct_names
from omega_env.analysis.moves import default_analyst
from omega_env.core.position import Position
from omega_env.drawing.board import Bounds, pointers
from omega_env.drawing.palette import contrasting
from omega_env.errors import InputError
from omega_env.records.game_record import GameRecord, RecordParser, numbered_games
from omega_env.records.lines import lines_of_bytes
from omega_env.web.levels import levels_for
from omega_env.web.menu import exact_name
from omega_env.web.questions import Question
from omega_env.web.roster import Roster

Answer = dict[str, Any]


def view(question: Question, roster: Roster) -> Answer:
    position, play = question.position, question.play
    game, scene = play.game, position.scene()
    names, is_played_out = game.action_names, position.is_over and question.forfeit is None
    return {
        "title": game.title,
        "rules": game.commentary.rules(game),
        "default_agent": roster.default_for(game),
        "default_analyst": default_analyst(game),
        "levels": [level._asdict() for level in levels_for(game)],
        "task": game.commentary.task(position),
        "scene": scene,
        "bounds": Bounds.of(scene)._asdict(),
        "pointers": list(pointers(scene)),
        "inks": [contrasting(colour.fill) for colour in scene.colours],
        "legal": [names[action] for action in position.legal_actions()],
        "extra_actions": names[game.cells :],
        "player": None if position.is_over else position.player,
        "winner": position.winner,
        "reason": game.commentary.result(position) if is_played_out else "",
        "movers": play.movers,
        "rolls": play.rolls,
        "idle_rolls": play.idle_rolls,
        "events": [event._asdict() for event in play.events],
        "turns": [turn._asdict() for turn in play.turns],
    }


def agent_move(question: Question, roster: Roster) -> Answer:
    action = roster.act(question.field("agent", str), question.position, len(question.play.moves))
    return {"move": question.play.game.action_names[action]}


def saved_record(question: Question) -> Answer:
    agents, players = question.field("agents", list), question.play.game.players
    if len(agents) != players or not all(isinstance(name, str) for name in agents):
        raise InputError(f"the request's 'agents' must hold {players} names")
    record = question.play.record(agents, question.forfeit)
    return {"text": dataclasses.replace(record, opening=question.opening).to_line()}


def opened_records(data: bytes, name: str) -> Answer:
    lines = list(lines_of_bytes(data, name))
    whole = [line for line in lines if not line.is_torn]
    records = [record for _, record in RecordParser().games_in(whole)]
    if not records:
        raise InputError(f"{name} holds no games")
    return {
        "games": [_opened(number, game) for number, game in numbered_games(records).items()],
        "warning": "" if whole == lines else "The last line is cut short, and is left out.",
    }


def _opened(number: int, record: GameRecord) -> Answer:
    game, last = record.game, record.final_position()
    result = game.verdict(last.row) if last.is_over else "Unfinished"
    return {
        "number": number,
        "game": exact_name(game),
        "options": game.options,
        "moves": [game.action_names[move] for move in record.moves],
        "rolls": record.rolls,
        "forfeit": record.forfeit,
        "opening": record.opening,
        "agents": record.agents,
        "result": result,
        "outcome": _named_result(record, last) or result,
    }


def _named_result(record: GameRecord, last: Position) -> str | None:
    """A colour alone does not say who won, since players may have swapped."""
    player, verb = (last.winner, "wins") if record.forfeit is None else (last.player, "forfeits")
    if player is None:
        return None
    colour = record.game.title_of(last.row, player)
    return f"{distinct_names(record.agents)[player]} {verb} as {colour}"
