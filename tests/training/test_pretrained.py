import itertools

import pytest

from omega_env import Position, make_agent, make_game
from omega_env.arena import play_match
from omega_training.config import load_config
from omega_training.models.checkpoint import load_checkpoint
from omega_training.preset_files import presets
from omega_training.pretrained import pretrained_file


@pytest.mark.parametrize(
    ("preset", "least"), [("omega-2", 0.95), ("omega-3", 0.5), ("omega-4", 0.4), ("oomw", 0.3)]
)
def test_a_shipped_agent_comes_from_its_preset_and_plays_well(preset, least):
    config = load_config(presets()[f"pretrained-{preset}"])
    game = config.make_game()
    shipped = load_checkpoint(pretrained_file(game))
    assert (shipped.game, len(shipped.network.blocks)) == (game, config.network.blocks)
    result = play_match(game, "pretrained", "heuristic", games=120, seed=1)
    assert result.wins >= least * result.games


@pytest.mark.parametrize("options", [{"size": 10}, {"size": 8, "shape": "rhombus"}])
def test_the_two_player_agent_plays_well_on_other_boards(options):
    assert play_match(make_game("omega", **options), "pretrained", "heuristic", 8, seed=1).wins >= 7


def test_the_two_player_agent_swaps_after_some_first_turns_only():
    game, agent = make_game("omega", pie_rule=True), make_agent("pretrained", seed=0)
    turns = itertools.permutations(range(0, 61, 6), 2)
    replies = [agent.act(Position.from_moves(game, turn)) for turn in turns]
    assert 0 < replies.count(game.action_number("swap")) < len(replies) / 2


@pytest.mark.slow
def test_search_makes_it_stronger():
    match = play_match("omega", "pretrained:32", "pretrained", games=100, seed=1000)
    assert match.wins >= 63  # which equal players reach less than once in a hundred times
