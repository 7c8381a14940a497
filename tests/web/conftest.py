import threading

import pytest
import uvicorn

from omega_env import make_game
from omega_env.web.app import make_app
from omega_env.web.roster import Roster
from omega_env.web.server import listen
from tests.web import agents


@pytest.fixture(scope="module")
def address():
    """A real server, opening on a hot-seat game of side 3."""
    roster = Roster([agents.SLOW, agents.BROKEN, agents.CHEAT], seed=1)
    app = make_app(make_game("omega", size=3), ["human", "human"], roster, seed=1)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture
def slow_agent():
    agents.is_thinking.clear()
    agents.may_answer.clear()
    yield agents
    agents.may_answer.set()
