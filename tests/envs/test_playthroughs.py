import pytest

from omega_env.games import game_names
from tests.envs.record_playthroughs import path_of, playthrough


@pytest.mark.parametrize("name", game_names())
def test_a_version_of_a_game_never_changes(name):
    """If the change is meant, `record_playthroughs.py` says what to do."""
    assert playthrough(name).splitlines() == path_of(name).read_text().splitlines()
