"""A subclass writes one method, and the others follow from it."""

import numpy as np
import pytest

from omega_env import Analysis, InputError, Position, make_agent, make_game
from omega_env.agents import BatchAgent, Decisions
from omega_env.agents.network import NetworkAgent
from omega_env.agents.scripted import MctsAgent
from omega_env.arena import play_match
from omega_env.batching.planes import observer_for

GAME = make_game("omega", size=3)
START = Position(GAME)


def rising(position):
    weights = position.action_mask() * np.arange(1, GAME.actions + 1, dtype=np.float32)
    return weights / weights.sum()


class Chooses(BatchAgent):
    def choose(self, game, rows, streams):
        return np.array([rising(Position(game, row)).argmax() for row in rows])


class Decides(BatchAgent):
    def decide(self, game, rows, streams):
        policy = np.array([rising(Position(game, row)) for row in rows])
        return Decisions(policy.argmax(axis=1), policy, np.tile([0.25, 0.75], (len(rows), 1)))


class Analyses(BatchAgent):
    def analyse(self, position):
        return Analysis(rising(position), np.array([0.25, 0.75]))


class ChoosesAndDecides(Chooses):
    def decide(self, game, rows, streams):
        actions = super().decide(game, rows, streams).actions
        return Decides().decide(game, rows, streams)._replace(actions=actions)


@pytest.mark.parametrize("kind", [Chooses, Decides, Analyses, ChoosesAndDecides])
def test_any_one_method_makes_an_agent(kind):
    agent, rows = kind(0), START.row[None]
    assert agent.act(START) == agent.act_batch([START])[0] == 18
    assert agent.choose(GAME, rows, None) == agent.decide(GAME, rows, None).actions == [18]
    assert agent.analyse(START).policy.argmax() == 18
    last_cell = play_match(GAME, lambda position: position.legal_actions()[-1], "random", 10)
    assert play_match(GAME, agent, "random", 10).wins == last_cell.wins


@pytest.mark.parametrize("kind", [Decides, Analyses, ChoosesAndDecides])
def test_a_policy_gives_an_analysis_and_a_temperature(kind):
    for agent in kind(0), kind(0).with_temperature(1):
        policy, win_probabilities = agent.analyse(START)
        assert policy == pytest.approx(rising(START))
        assert win_probabilities.tolist() == [0.25, 0.75]


def test_moves_alone_take_no_temperature_and_no_method_is_no_agent():
    with pytest.raises(InputError, match="takes no temperature"):
        Chooses().with_temperature(1)
    with pytest.raises(TypeError, match="needs one of choose, decide and analyse"):
        BatchAgent().act(START)


def test_a_built_in_agent_follows_what_a_subclass_overrides():
    class Sure(MctsAgent):
        def choose(self, game, rows, streams):
            return self.decide(game, rows, streams).actions * 0

        def decide(self, game, rows, streams):
            found = super().decide(game, rows, streams)
            return found._replace(win_probabilities=np.eye(2)[:1])

    assert Sure(10).act(START) == 0
    assert Sure(10).analyse(START).win_probabilities.tolist() == [1, 0]


@pytest.mark.parametrize(("name", "sight"), [("expert-v2", "graph"), ("expert-v3", "groups")])
def test_the_experts_predict_alone_gives_its_analysis(name, sight):
    expert, position = make_agent(name), Position.from_moves(GAME, [0, 5, 9])

    class OnlyPredicts:
        home_game, planes = None, sight
        check, predict = expert.predictor.check, expert.predictor.predict

    for ours, expected in zip(
        NetworkAgent(OnlyPredicts()).analyse(position), expert.analyse(position), strict=True
    ):
        assert ours == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match=f"takes planes='{sight}'"):
        expert.predictor.predict(GAME, *observer_for(GAME, "features").observe(START.row[None]))
