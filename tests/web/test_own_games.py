"""Connect Four and Othello on the page, through the command that the manual gives."""

import pytest
from playwright.sync_api import expect

from tests.snippets import ROOT
from tests.web.servers import omega_play


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "name", "move", "before"),
    [
        ("examples.connect_four", "connect_four", "column4", 0),
        ("tests.testing.othello", "othello", "c4", 4),
    ],
)
def test_a_person_moves_and_the_default_agent_answers(new_tab, module, name, move, before):
    with omega_play("--import", module, "--game", name, folder=ROOT) as address:
        tab = new_tab(address)
        expect(tab[".filled"]).to_have_count(before)
        tab.play(move)
        expect(tab[".filled"]).to_have_count(before + 2)
