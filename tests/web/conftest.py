import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from omega_env import make_game
from omega_env.web.roster import Roster
from omega_env.web.server import make_app
from tests.web import agents
from tests.web.servers import serving
from tests.web.tab import PHONE, Tab

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE = 120_000  # milliseconds; an agent's first move may have to be compiled

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def address():
    """A real server, opening on a hot-seat game of side 3."""
    roster = Roster([agents.SLOW, agents.BROKEN, agents.CHEAT, agents.ANALYST], seed=1)
    app = make_app(make_game("omega", size=3), ["human", "human"], roster)
    with serving(app) as address:
        yield address


@pytest.fixture
def slow_agent():
    agents.is_thinking.clear()
    agents.may_answer.clear()
    yield agents
    agents.may_answer.set()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def new_tab(browser, address):
    errors = []
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda event: errors.append(event.error))

        def new_tab(address=address):
            page = context.new_page()
            page.goto(address)
            return Tab(page)

        yield new_tab
    assert not errors


@pytest.fixture
def phone(browser, address):
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(address)
        yield Tab(page)


@pytest.fixture
def tab(new_tab):
    return new_tab()
