import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest
from rich.console import Console

from omega_env import make_game
from omega_env.arena import play_arena, reports
from omega_env.arena.reports import arena_report

SCRIPT = '"><script>alert(1)</script>'
MARKUP = "[bold]x[/red] :smile:"
ESCAPE = "a\x1b[2Jb"
FORMULAS = ["=1+1", "+1", "-1", "@A1", " =1"]


def fails(position):
    raise ValueError("<img src=x>[/b]\x1b[2J")


@pytest.fixture(scope="module")
def result():
    agents = {SCRIPT: "greedy", MARKUP: "random", ESCAPE: fails}
    return play_arena(make_game("omega", size=3), agents | dict.fromkeys(FORMULAS, "random"), 4)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)


def test_names_stay_text_in_a_page_that_loads_nothing(result):
    page = Page(reports.to_html(result))
    assert SCRIPT in page.texts
    assert any("forfeited 28 games" in text and "<img src=x>" in text for text in page.texts)
    assert not {tag for tag, _ in page.tags} & {"script", "img", "link"}
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)


def test_the_chart_places_each_rating_on_one_scale(result):
    places = [
        float(at["cx"].rstrip("%"))
        for tag, at in Page(reports.to_html(result)).tags
        if tag == "circle"
    ]
    values = [rating.value for rating in result.ratings.values()]
    scale = (places[0] - places[-1]) / (values[0] - values[-1])
    assert scale > 0
    assert places == pytest.approx([places[0] + (v - values[0]) * scale for v in values], abs=0.2)


def test_the_page_and_the_text_hold_the_cross_table(result):
    cells = [
        f"{tally.wins}-{tally.draws}-{tally.losses}"
        for name in result.ratings
        for other in result.ratings
        if (tally := result.cross_table[name].get(other))
    ]
    for words in (Page(reports.to_html(result)).texts, reports.to_text(result).split()):
        assert " ".join(cells) in " ".join(w for w in words if w.count("-") == 2 and w[0].isdigit())


def test_names_stay_text_in_a_terminal(result):
    text = reports.to_text(result)
    assert MARKUP in text
    assert r"a\x1b[2Jb" in text
    assert "\x1b" not in text


def test_a_narrow_terminal_gets_a_list_in_place_of_the_cross_table(result):
    console = Console(file=io.StringIO(), force_terminal=True, width=72)
    arena_report(result).print(console)
    assert "opponent" in console.file.getvalue()
    assert "…" not in console.file.getvalue()


def test_csv_holds_no_formula(result):
    rows = list(csv.DictReader(io.StringIO(reports.to_csv(result))))
    for column in ("agent", "opponent"):
        names = {row[column] for row in rows}
        assert {f"'{formula}" for formula in FORMULAS} < names
        assert not names & set(FORMULAS)


def test_csv_and_json_agree(result):
    rows = csv.DictReader(io.StringIO(reports.to_csv(result)))
    total, white, _, *against = (row for row in rows if row["agent"] == MARKUP)
    [entry] = (s for s in json.loads(reports.to_json(result))["standings"] if s["agent"] == MARKUP)
    assert float(total["rating_low"]) == entry["rating"]["low"]
    assert int(white["wins"]) == entry["by_seat"][0]["wins"]
    assert [int(row["wins"]) for row in against] == [t["wins"] for t in entry["against"].values()]
    assert int(total["wins"]) == entry["wins"] == result.standings[MARKUP].wins


def test_nothing_but_draws_still_makes_a_page():
    drawn = play_arena(make_game("oomw", max_turns=2), ["random", "greedy"], 4)
    assert "0-4-0" in Page(reports.to_html(drawn)).texts


def test_a_clean_sweep_is_shown_with_one_bound():
    for anchor, span in ("random", r"\+\d+ or more"), ("expert", r"-\d+ or less"):
        arena = play_arena("omega", ["expert", "random"], 40, anchor=anchor)
        text = " ".join(reports.to_text(arena).split())
        assert re.search(r"rating points \(95% interval \+\d+ or more\)", text)
        assert re.search(rf"[+-]\d+ {span}", text)


@pytest.mark.parametrize(("players", "options"), [(2, {"gauntlet": True}), (3, {})])
def test_two_agents_that_lose_every_game_tie_and_have_open_bars(players, options):
    agents = {"best": "expert", "a": "random", "b": "random"}
    arena = play_arena(make_game(players=players, size=6), agents, 6, anchor="best", **options)
    assert arena.standings["a"].wins == arena.standings["b"].wins == 0
    tie, gap = arena_report(arena).warnings
    assert re.match("[ab] and [ab] tie", tie)
    assert re.search(r"lower bound: between best and [ab]\.", gap)
    bars = [at.get("class") for _, at in Page(reports.to_html(arena)).tags]
    assert bars.count("open") == 2


def test_figures_by_seat_come_with_their_opening():
    arena = play_arena("omega", ["greedy", "random"], 2, opening=3)
    assert "By seat, after 3 random opening moves" in reports.to_text(arena)
    assert "after 3 random opening moves" in arena.standings["greedy"].report().to_text()
    assert {row["opening"] for row in csv.DictReader(io.StringIO(reports.to_csv(arena)))} == {"3"}


def test_a_page_gives_away_no_folder_above_the_working_one(tmp_path, monkeypatch):
    (work := tmp_path / "someone" / "work").mkdir(parents=True)
    monkeypatch.chdir(work)
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(work.parent))
    agents = {str(work / "run"): "greedy", str(work.parent / "old"): "random"}
    page = reports.to_html(play_arena("omega", agents, 2))
    assert "someone" not in page
    assert "~/old" in page
