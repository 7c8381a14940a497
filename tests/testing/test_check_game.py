import dataclasses

import numpy as np
import pytest

from omega_env import InputError, Position, make_agent
from omega_env.core.game import Layout, Plane
from omega_env.games.omega import Omega
from omega_env.games.oomw import Oomw
from omega_env.testing import ContractError, check_game
from tests.envs.tables import VARIANTS
from tests.testing import toys
from tests.testing.toys import TwoInARow


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_our_games_keep_the_contract(game):
    check_game(game, games=2, environments=game.cells < 50)


@pytest.mark.slow
def test_two_functions_make_a_whole_game():
    game = TwoInARow()
    check_game(game)
    position = Position.from_moves(game, "a1 a5")
    assert str(position).split() == [*"1234567", *"aW...B.."]
    assert game.title == "Two In A Row" and position.scene().status == "White to move"
    for name in ("greedy", "heuristic", "mcts:100"):
        assert game.action_names[make_agent(name, 0).act(position)] == "a2"
    assert (position.play("a2").winner, position.scores()) == (0, [1, 0])
    with pytest.raises(InputError, match="cannot start from a diagram"):
        Position.from_diagram(game, "W......")


class Forgetful(Omega):
    @property
    def options(self):
        return {"players": self.players}


class Listing(Omega):
    @property
    def options(self):
        return {"size": [3]}


class Shared(Omega):
    def start(self):
        return vars(self).setdefault("_start", super().start())


class Linear(Omega):
    def margin(self, score, best_other):
        return score - best_other


class Lopsided(Omega):
    @property
    def symmetries(self):
        return np.array([np.arange(self.actions), np.roll(np.arange(self.actions), 1)])


class Blank(Omega):
    def scene(self, row):
        return dataclasses.replace(super().scene(row), cells=super().scene(self.start()).cells)


class Sweeping(Omega):
    def arrange(self, board):
        return self.start()


class Bounded(Oomw):
    fact_planes = (Plane("to place", 0, 1), *Oomw.fact_planes[1:])


class Filling(Oomw):
    fills_up = True


class Orderly(Oomw):
    fixed_order = True


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Forgetful, "must make an equal game"),
        (Listing, "options must be plain values"),
        (Shared, r"start\(\) must return a new row \(at the start\)"),
        (Linear, r"margins between colour_scores \(after the moves '[a-e]\d "),
        (Lopsided, "symmetry 1 must not change the"),
        (Blank, "the scene must show every cell"),
        (Sweeping, "arrange must keep a board"),
        (Bounded, r"'to place' holds [234], and must hold from 0 to 1 .* with the rolls \["),
        (Filling, "with fills_up"),
        (Orderly, "with fixed_order"),
    ],
)
def test_a_fault_in_the_python_half_is_named(kind, message):
    with pytest.raises(ContractError, match=message):
        check_game(kind(size=5 if issubclass(kind, Oomw) else 3), games=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (toys.FORGETFUL, r"write cells with set_cell \(after the moves 'a\d'\)"),
        (toys.ENDLESS, "no legal action; end the game"),
        (toys.NARROW, "mark_legal must write is_legal's answers"),
    ],
    ids=["set_cell", "end", "mask"],
)
def test_a_fault_in_the_compiled_half_is_named(layout, message):
    with pytest.raises(ContractError, match=message):
        check_game(type("Broken", (TwoInARow,), {"layout": layout})())


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"layout": Layout("empty")}, r"empty lacks interface\.is_legal"),
        ({"faces": 6}, r"has a die, so it needs interface\.apply_roll"),
        ({"layout": "pairs"}, "layout must be a Layout"),
    ],
)
def test_a_game_that_could_not_run_is_refused_as_it_is_made(attributes, message):
    with pytest.raises(InputError, match=message):
        type("Broken", (TwoInARow,), attributes)()


def test_a_class_is_not_yet_a_game():
    with pytest.raises(InputError, match=r"pass a game, as TwoInARow\(\)"):
        check_game(TwoInARow)
