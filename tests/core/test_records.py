import builtins
import json
from pathlib import Path

import pytest

from omega_env import Dice, InputError, Position, make_agent, make_game
from omega_env.records.game_record import GameRecord, parse_records, read_records

SAMPLE = Path(__file__).parent / "samples" / "record_v1.jsonl"
SHORT = GameRecord(make_game("omega", size=2), ("a", "b"), (0, 1, 2, 3))


def altered(**changes):
    return json.dumps(json.loads(SHORT.to_line()) | changes)


def random_game(game):
    """A record, and the positions that the game really went through."""
    position, agent, dice = Position(game), make_agent("random", seed=1), Dice(1)
    moves, rolls, seen = [], [], []
    while True:
        while position.needs_roll:
            rolls.append(position.roll(dice=dice))
        seen.append(position.copy())
        if position.is_over:
            return GameRecord(game, tuple("abcd"[: game.players]), tuple(moves), tuple(rolls)), seen
        moves.append(agent.act(position))
        position.play(moves[-1], roll=False)


def test_the_first_format_still_opens():
    """Never change the sample: every release must read it."""
    first, second, dice, forfeited, unfinished = read_records(SAMPLE)
    assert (first.agents, first.opening, second.index) == (("greedy", "random"), 2, 1)
    assert first.final_position().scores() == [15, 10]
    assert dice.rolls == (5, 1, 1, 3, 2)
    assert dice.final_position().is_over and dice.final_position().winner is None
    assert (forfeited.agents[0], forfeited.forfeit) == ("Zoë", "resigned")
    assert forfeited.final_position().winner == 1
    assert unfinished.game == make_game("omega", board_map="...\n...\n...", players=3)
    assert not unfinished.final_position().is_over


@pytest.mark.parametrize(
    "game",
    [
        make_game("omega", size=10),
        make_game("omega", size=3, players=4),
        make_game("omega", board_map="....."),
        make_game("oomw"),
        make_game("oomw", max_turns=3),
    ],
    ids=repr,
)
def test_a_game_survives_the_round_trip(game):
    record, seen = random_game(game)
    [copy] = parse_records(record.to_line(), "text")
    assert copy == record
    assert copy.positions() == seen


def test_only_the_last_position_shows_a_forfeit():
    *before, last = GameRecord(SHORT.game, SHORT.agents, (0, 1), forfeit="left").positions()
    assert [position.is_over for position in before] == [False, False]
    assert (last.is_over, last.winner) == (True, 0)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ("\n" + text.replace("\n", "  \n \n")).encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.replace('"game":', '"venue":"Café","game":').encode("cp1252"),
    ],
)
def test_a_resaved_file_reads_like_a_clean_one(resave, tmp_path):
    (tmp_path / "games").write_bytes(resave(SAMPLE.read_text()))
    assert read_records(tmp_path / "games") == read_records(SAMPLE)


def test_a_name_in_another_encoding_is_refused_with_the_cure(tmp_path):
    (tmp_path / "games").write_bytes(SAMPLE.read_text().replace("\\u00eb", "ë").encode("cp1252"))
    with pytest.raises(InputError, match=r"line 5: a name .*; save the file as UTF-8"):
        read_records(tmp_path / "games")


def test_a_record_of_a_seat_that_changed_hands_still_opens():
    """Never change the sample: every release must read it."""
    sample = Path(__file__).parents[1] / "records" / "samples" / "record_v1_authors.jsonl"
    [record] = read_records(sample)
    assert record.authors == ("human", "human", "human", "greedy")
    assert record.to_line() == sample.read_text()


def test_moves_may_be_numbers_and_unknown_fields_are_ignored():
    assert parse_records(altered(moves=[0, "A2", 2, 3], event="club night"), "text") == [SHORT]
    assert parse_records(altered(arena="town hall"), "text") == [SHORT]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (altered(moves=["a1", "a2", "a1"]), "move 3: cannot play a1"),
        (altered(moves=["a1", "z9"]), "move 2: no cell is called 'z9'"),
        (altered(moves=[0, 1.5]), "move 2: an action must be"),
        (altered(moves=[-1]), "move 1: action -1 is out of range"),
        (altered(moves=[0, 1, 2, 3, 4]), "move 5: .* the game is over"),
        (altered(moves=None), "'moves' is missing"),
        (altered(moves="a1"), "'moves' must be a list"),
        (altered(winner=0), "it gives 'winner' as 0, but its moves lead to 1"),
        (altered(scores=[9, 9]), "it gives 'scores' as"),
        (altered(moves=[0]), "it gives 'scores' as .* lead to null"),
        (altered(forfeit="late"), "it ends in a forfeit, but nobody is to move"),
        (altered(agents=["a"]), "'agents' must hold 2 names"),
        (altered(authors=["a"]), "'authors' must hold 4 names"),
        (altered(rolls=[3]), "this game has no dice"),
        (altered(game="oomw", options={}, moves=[0]), "move 1: .* a roll is due first"),
        (altered(game="oomw", options={}, moves=[], rolls=[6, 1, 2, 2]), "1 of the rolls"),
        (altered(game="os"), "unknown game 'os'"),
        (altered(options={"size": 99}), "size of a hexagon"),
        (altered(options={"size": [5]}), "the option 'size' must be a single value"),
        (altered(version=2), "the record has format version 2, .* upgrade"),
        (SHORT.to_line()[:-20], "the last line is cut short; .* --resume"),
        (SHORT.to_line()[:-20] + "\n" + SHORT.to_line(), "this is not one whole JSON object"),
        (SHORT.to_line().strip() + ",", "this is not one whole JSON object"),
        ("[" * 100_000, "this is not one whole JSON object"),
        ('{"a": 1}', "this is not a game record"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_record_names_its_line(line, cause):
    with pytest.raises(InputError, match=f"^games.jsonl, line 3: {cause}"):
        parse_records(f"{SHORT.to_line()}\n{line}", "games.jsonl")


def test_a_board_map_in_a_record_is_never_a_path(tmp_path, monkeypatch):
    path = tmp_path / "map.txt"
    path.write_text("..\n..\n")
    assert make_game("omega", board_map=str(path)).cells == 4
    opened = []
    monkeypatch.setattr(builtins, "open", lambda *arguments, **_: opened.append(arguments))
    with pytest.raises(InputError, match="must be the map itself"):
        parse_records(altered(options={"board_map": str(path)}), "text")
    assert not opened
