"""A notebook's cell that registers something can be edited and run again."""

import pytest

from omega_env import InputError, Position, make_batch, make_game, policy_agent
from omega_env._utils import registry

REWARD = """
def lead(positions):
    return {edition} + 0 * positions.margins()
omega_env.register_reward("cell", lead)
"""
PLANES = """
def marks(positions, observers):
    return 0 * positions.boards[..., None] + {edition}
omega_env.register_planes("cell", marks, [omega_env.Plane("marks", 0, 9)], extends=None)
"""


@pytest.fixture(autouse=True)
def _forget_cells():
    yield
    for kind, name in [key for key in registry._outsiders if key[1] == "cell"]:
        registry._outsiders.remove((kind, name))
        del registry._entries[kind][name]


def run_cell(cell, edition, module="__main__"):
    exec(f"import omega_env\n{cell.format(edition=edition)}", {"__name__": module})


def paid():
    batch = make_batch("omega", 1, size=2, reward="cell", shaped=True)
    batch.reset()
    return batch.step([0]).rewards[0, 0]


def test_a_reward_is_replaced_but_not_from_another_module():
    for edition in 1, 2:
        run_cell(REWARD, edition)
        assert paid() == edition
    with pytest.raises(InputError, match="already registered"):
        run_cell(REWARD, 3, "another")
    assert paid() == 2


def test_agents_see_the_planes_that_replace_others():
    seen = []

    def policy(observations, masks):
        seen.append(observations.max())
        return masks.argmax(axis=1)

    for edition in 1, 2:
        run_cell(PLANES, edition)
        policy_agent(policy, planes="cell").act(Position(make_game("omega", size=2)))
    assert seen == [1, 2]


def test_a_worker_that_is_used_again_takes_up_the_new_edition():
    run_cell(REWARD, 1)
    first = registry.Registrations.here()
    run_cell(REWARD, 2)
    second = registry.Registrations.here()
    del registry._entries["reward"]["cell"]
    for edition, sent in enumerate([first, second], 1):
        sent.take_up()
        assert paid() == edition
    registry._taken_up.remove(("reward", "cell"))
