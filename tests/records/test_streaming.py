import contextlib
import errno
import itertools
import json
import os
import random
import tracemalloc
from pathlib import Path

import pytest

from omega_env import InputError, make_game
from omega_env.records import GameRecord, files, iter_records, lines, read_game, read_records
from omega_env.records.files import append_game, check_appendable, open_for_appending, open_numbered
from omega_env.records.game_record import RecordParser

SAMPLE = Path(__file__).parents[1] / "core" / "samples" / "record_v1.jsonl"
TINY = make_game("omega", size=2)


def game(index=None, name="a"):
    return GameRecord(TINY, (name, "b"), (0, 1, 2, 3), index=index)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def numbered_games(records):
    """A slow model of the rule."""
    scheduled = {record.index + 1: record for record in records if record.index is not None}
    if set(scheduled.values()) == set(records):
        return dict(sorted(scheduled.items()))
    return dict(enumerate(records, 1))


def test_every_way_of_numbering_games_agrees(path):
    rng = random.Random(0)
    for _ in range(150):
        indices = rng.choice([range(1, 6), [None, 0, 1, 2]])
        records = [
            game(rng.choice(indices), rng.choice("aaaaax")) for _ in range(rng.randint(1, 4))
        ]
        path.write_text("".join(record.to_line() for record in records))
        expected = numbered_games(records)
        with open_numbered(path) as games:
            assert list(games) == list(expected.items())
        assert read_game(path) == next(iter(expected.items()))
        for number in range(1, 8):
            if number in expected:
                assert read_game(path, number) == (number, expected[number])
            else:
                with pytest.raises(InputError, match=f"has no game {number}"):
                    read_game(path, number)


def test_one_game_is_found_without_replaying_the_others_or_a_torn_line(path, monkeypatch):
    path.write_text("".join(game(index).to_line() for index in range(100))[:-9])
    replayed, check = [], RecordParser.checked
    monkeypatch.setattr(RecordParser, "checked", lambda *all: replayed.append(1) or check(*all))
    assert read_game(path, 50) == (50, game(49))
    assert len(replayed) == 1


def test_reading_holds_a_line_at_a_time(path):
    path.write_text(game(name="a" * 20_000).to_line() * 500)
    next(iter_records(path))  # loads the kernels
    tracemalloc.start()
    with open_numbered(path) as games:
        counts = sum(1 for _ in games), sum(1 for _ in iter_records(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == (500, 500)
    assert peak < path.stat().st_size / 10


def test_an_endless_line_is_refused(path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 100)
    path.write_text(game().to_line())
    with pytest.raises(InputError, match="a line of over 100 characters"):
        read_records(path)


def test_a_line_is_cut_short_wherever_it_breaks_off_and_only_then():
    whole = json.dumps({"version": 1, "a": [None, True, -1.5e30], "forfeit": 'ë "}]\n'})
    assert all(lines.is_cut_short(whole[:end]) for end in range(1, len(whole)))
    spoiled = [whole + ",", whole + "x", whole[:-1] + ",}", whole.replace("]", ",]", 1)]
    assert not any(map(lines.is_cut_short, [whole, *spoiled]))


@pytest.mark.parametrize(
    "data",
    [
        b'{\n  "version": 1,\n  "games": 4\n}\n',
        b'"agent","wins"\n"a",3\n',
        b"\x89PNG\r\n\x1a\n\0\0",
    ],
)
def test_a_file_of_another_kind_is_called_that(data, path):
    path.write_bytes(data)
    with pytest.raises(InputError, match=r"games.jsonl is not a game record; games are in"):
        read_records(path)


@pytest.mark.parametrize(
    ("encoding", "line_end"), list(itertools.product(["utf-8-sig", "utf-16"], ["\r", "\r\n"]))
)
def test_bytes_read_like_a_file(encoding, line_end):
    data = SAMPLE.read_text().replace("\\u00eb", "ë").replace("\n", line_end).encode(encoding)
    uploaded = RecordParser().games_in(lines.lines_of_bytes(data, "upload"))
    assert [record for _, record in uploaded] == read_records(SAMPLE)


def test_a_game_is_added_after_a_missing_line_end_and_never_beside_another_writer(path):
    path.write_text(game(name="x").to_line().strip())
    check_appendable(path)
    append_game(path, game())
    assert read_records(path) == [game(name="x"), game()]
    alias = path.parent / ".." / path.parent.name / path.name
    with open_for_appending(path), pytest.raises(InputError, match="is writing"):
        open_for_appending(alias).__enter__()


def test_a_full_disk_leaves_no_part_of_a_line(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "full")

    append_game(path, game(name="x"))
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"full: .*games\.jsonl"):
        append_game(path, game())
    assert path.read_text() == game(name="x").to_line()


def test_a_list_of_games_leaves_out_a_torn_line_and_says_so(path, caplog):
    path.write_text("".join(game(index).to_line() for index in range(3))[:-9])
    with open_numbered(path) as games:
        assert [number for number, _ in games] == [1, 2]
    assert "cut short" in caplog.text


def test_a_writer_that_waited_while_the_lock_was_removed_still_keeps_others_out(path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    flock = fcntl.flock
    with contextlib.ExitStack() as first:
        first.enter_context(open_for_appending(path))

        def flock_as_the_first_leaves(file, operation):
            monkeypatch.undo()
            first.close()
            flock(file, operation)

        monkeypatch.setattr(fcntl, "flock", flock_as_the_first_leaves)
        with open_for_appending(path, patience=10), pytest.raises(InputError, match="is writing"):
            open_for_appending(path).__enter__()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32-be"])
def test_nothing_is_added_to_a_record_that_is_not_utf8(encoding, tmp_path):
    (path := tmp_path / "games.jsonl").write_text("{}\n", encoding=encoding)
    with pytest.raises(InputError, match="save it as UTF-8"):
        files.check_appendable(path)
