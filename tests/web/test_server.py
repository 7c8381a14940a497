import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from omega_env import InputError, MissingExtraError, Position, make_game, web
from omega_env.records.game_record import GameRecord
from omega_env.web import roster, server
from omega_env.web.answers import describe_menu
from omega_env.web.server import MAX_QUESTION_BYTES, MAX_UPLOAD_BYTES
from tests.web import agents

GAME = {"game": "omega", "options": {"size": 3}, "moves": [], "rolls": []}
REVIEW = {"agent": "mcts:100", "agents": ["a", "b"], "variations": []}


@pytest.fixture(scope="module")
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield client


def ask(client, route, **fields):
    return client.post(f"/api/{route}", json=GAME | fields)


def refusal(response, status=400):
    assert response.status_code == status
    return response.json()["error"]


def test_it_listens_on_loopback_and_explains_a_busy_port(monkeypatch):
    with server.listen(0) as taken:
        host, port = taken.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"cannot use port {port}: .*in use"):
            server.listen(port)
        monkeypatch.setattr(server, "_USUAL_PORT", port)
        with server.listen(None) as other:
            assert other.getsockname()[1] != port


@pytest.mark.parametrize("host", ["site.invalid", "localhost.invalid", "127.0.0.1.invalid:80", ""])
@pytest.mark.parametrize("path", ["/", "/api/menu"])
def test_another_host_name_is_refused(client, host, path):
    assert "Host" in refusal(client.get(path, headers={"Host": host}), 403)


@pytest.mark.parametrize("origin", ["http://site.invalid", "null", "http://127.0.0.1:1"])
def test_another_origin_is_refused(client, origin):
    assert "Origin" in refusal(client.post("/api/view", json=GAME, headers={"Origin": origin}), 403)


def test_a_forwarded_port_is_accepted(client):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/api/view", json=GAME, headers=headers).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere(client):
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]
    files = Path(web.__file__).with_name("static").iterdir()
    addresses = {
        url for file in files for url in re.findall(r"https?://[^\"]+", file.read_text("utf-8"))
    }
    assert addresses == {"http://www.w3.org/2000/svg"}


def test_only_the_pages_own_files_are_served(client):
    assert client.get("/main.js").status_code == 200
    assert client.get("/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize("route", ["move", "analysis"])
@pytest.mark.parametrize("agent", ["python:json:loads", ".", "mcts:1000000", "human"])
def test_only_listed_agents_can_be_asked(client, route, agent):
    assert f"unknown agent {agent!r}" in refusal(ask(client, route, agent=agent))


def test_a_board_map_is_never_a_path(client, tmp_path):
    file = tmp_path / "map.txt"
    file.write_text("..\n..\n")
    assert ask(client, "view", options={"board_map": file.read_text()}).status_code == 200
    options = {"board_map": str(file)}
    assert "the map itself" in refusal(ask(client, "view", options=options))
    record = GAME | {"version": 1, "agents": ["a", "b"], "options": options}
    assert "the map itself" in refusal(client.post("/api/open", json=record))


@pytest.mark.parametrize(
    ("route", "limit"), [("view", MAX_QUESTION_BYTES), ("open", MAX_UPLOAD_BYTES)]
)
def test_uploads_have_a_limit(client, route, limit):
    assert f"{limit:,}" in refusal(client.post(f"/api/{route}", content=b" " * (limit + 1)), 413)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"game": "chess"}, "unknown game"),
        ({"options": {"size": 99}}, "from 2 to 10"),
        ({"options": {"size": [3]}}, "single value"),
        ({"options": {"colour": 1}}, "unknown omega option"),
        ({"moves": "a1"}, "'moves' must be a list"),
        ({"moves": ["a1", "a1"]}, "it holds a white stone"),
        ({"moves": [None]}, "an action must be"),
        ({"game": "oomw", "rolls": [7]}, "from 1 to 6"),
        ({"forfeit": 3}, "'forfeit' must be text"),
    ],
)
def test_a_bad_question_is_explained(client, fields, cause):
    assert cause in refusal(ask(client, "view", **fields))


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("view", b"[]", "one JSON object"),
        ("view", b"\xff", "one JSON object"),
        ("open", b"", "no games"),
        ("open", b'\n{"version":1,"moves":[cut}\n', "the file, line 2"),
        ("save", json.dumps(GAME | {"agents": ["a"]}), "must hold 2 names"),
        ("review", json.dumps(GAME | REVIEW | {"variations": [3]}), "'moves' is missing"),
    ],
)
def test_a_bad_body_is_explained(client, route, body, cause):
    assert cause in refusal(client.post(f"/api/{route}", content=body))


def test_a_faulty_agent_is_named(client):
    assert "broken failed: RuntimeError" in refusal(ask(client, "move", agent=agents.BROKEN))
    assert "cheat chose an illegal move" in refusal(ask(client, "move", agent=agents.CHEAT))


def test_a_trained_agent_that_cannot_load_says_why(client, monkeypatch):
    def make_agent(name, seed):
        raise MissingExtraError("this needs torch")

    monkeypatch.setattr(roster, "make_agent", make_agent)
    error = refusal(ask(client, "move", agent="pretrained:32"))
    assert error == "pretrained:32 cannot play: this needs torch"


def test_a_thinking_agent_holds_up_nobody_else(client, slow_agent):
    with ThreadPoolExecutor() as pool:
        thinking = pool.submit(ask, client, "move", agent=agents.SLOW)
        assert slow_agent.is_thinking.wait(60)
        assert ask(client, "move", agent="random").status_code == 200
        assert not thinking.done()
        slow_agent.may_answer.set()
        assert thinking.result().json() == {"move": "a1"}


def test_analysis_covers_legal_moves_and_ends_at_the_result(client):
    found = ask(client, "analysis", agent="mcts:100", moves=["a1"]).json()
    assert len(found["policy"]) == 18
    assert sum(found["policy"].values()) == pytest.approx(1, abs=1e-4)
    assert ask(client, "analysis", agent="greedy").json()["estimates"] is False
    assert reviewed(client, forfeit="gave up")["shares"] == [[0, 1]]


def reviewed(client, **fields):
    answer = {"done": 0}
    while "steps" not in answer:
        answer = ask(client, "review", **REVIEW | fields, done=answer["done"]).json()
    return answer


def test_a_long_review_tells_its_progress_and_ends_as_a_short_one_does(client, monkeypatch):
    game = {"options": {"size": 5}, "moves": list(range(20))}
    with monkeypatch.context() as patch:
        patch.setattr("omega_env.web.answers._SECONDS_PER_ANSWER", -1)
        assert ask(client, "review", **REVIEW | game).json() == {"done": 1, "total": 3}
        in_parts = reviewed(client, **game)
    assert in_parts == reviewed(client, **game)


def test_the_chances_before_a_roll_are_the_mean_over_its_faces(client):
    game = {"game": "oomw", "options": {}, "moves": ["c3", "c5"], "rolls": [6, 1, 2, 5]}
    found = reviewed(client, agent=agents.ANALYST, **game)
    assert found["steps"][-1]["after"] == pytest.approx([0.65, 0.35])


def test_an_arenas_record_opens_with_its_forfeits(client):
    lost = GameRecord(
        make_game("omega", size=3), ("a\ud800", "b"), (0, 1), (), "too slow", opening=1
    )
    text = json.dumps({"version": 1, "arena": {}}) + "\n" + lost.to_line()
    [game] = client.post("/api/open", content=text.encode("utf-16")).json()["games"]
    assert game["result"] == "Black forfeits"
    assert game["outcome"] == [1, "forfeits as Black"]
    assert client.post("/api/save", content=json.dumps(game)).json()["text"] == lost.to_line()


@pytest.mark.parametrize(
    "game",
    [
        make_game("omega", shape="rhombus", size=14, players=3),
        make_game("omega", board_map="...\n.#.\n..."),
        make_game("oomw", size=5, columns=7, max_turns=40),
        make_game("oomw"),
    ],
)
def test_the_menu_opens_on_the_game_that_was_asked_for(game):
    menu = describe_menu(game, [], roster.Roster())
    [entry] = [entry for entry in menu["games"] if entry["name"] == game.name]
    options = entry["options"]
    assert tuple(option["chosen"] for option in options) in entry["combinations"]
    assert all(option["chosen"] in option["values"] for option in options)
    chosen = {option["name"]: option["chosen"] for option in options}
    assert Position(make_game(game.name, **chosen)) == Position(game)
