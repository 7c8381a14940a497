import pytest

from omega_env import Position, make_game
from omega_env.web.playthrough import Event, Playthrough

OOMW = make_game("oomw")


def advance(play, steps, choice):
    for _ in range(steps):
        play.play(play.position.legal_actions()[choice])
    return play


def test_other_moves_after_an_undo_meet_the_same_rolls():
    first = advance(Playthrough(OOMW), 25, 0)
    second = advance(first.rewound(0), 25, -1)
    rolls = [play.record("ab").rolls for play in (first, second)]
    shared = min(map(len, rolls))
    assert shared >= 8
    assert rolls[0][:shared] == rolls[1][:shared]
    assert first.moves != second.moves


def test_a_seed_gives_the_same_rolls_however_often_the_game_is_rebuilt():
    whole = advance(Playthrough(OOMW, seed=5), 20, 0)
    rebuilt = Playthrough(OOMW, seed=5)
    for move in whole.moves:
        rebuilt = Playthrough(OOMW, [*rebuilt.moves, move], rebuilt.rolls, seed=5)
    assert rebuilt.rolls == whole.rolls


def test_a_record_leaves_out_the_rolls_of_undone_moves():
    play = advance(Playthrough(OOMW, seed=5), 20, 0).rewound(3)
    record = play.record("ab")
    assert len(record.rolls) < len(play.rolls)
    assert record.final_position() == play.position


@pytest.mark.parametrize(
    ("rolls", "sentence"),
    [
        ([3, 3, 1, 2, 2], "Both rolled 3 for the start, and rolled again."),
        ([4, 2, 2], "For the start, Black rolled 4 and Gold rolled 2, so Black goes first."),
        ([1, 2, 5, 2], "Gold rolled 5 but Black has no bead to remove, so the turn was skipped."),
    ],
)
def test_each_roll_without_a_move_is_explained(rolls, sentence):
    assert Event(0, sentence) in Playthrough(OOMW, rolls=rolls).events


@pytest.mark.parametrize("face", [1, 2, 3, 4])
def test_a_turn_skipped_for_want_of_beads_says_so(face):
    game = make_game("oomw", shape="grid")
    before = Position.from_diagram(game, "BBBBBB\n" * 4 + "G.....\n......")
    after = before.copy()
    after.roll(face)
    assert after.needs_roll
    assert game.commentary.roll(before, face, after) == (
        f"Black rolled {face} but has no bead in hand, so the turn was skipped."
    )


@pytest.mark.parametrize(
    ("game", "diagram", "reason"),
    [
        (make_game("omega", size=2), "WW\nB..\n.B", "White scores 2 to Black's 1."),
        (
            make_game("omega", shape="rhombus", size=3, players=3),
            "WBR\nRWB\nBRW",
            "White scores 3 to Black's 2.",
        ),
        (
            make_game("oomw", size=3),
            "GG\nG\nGG",
            "The board is full, and Gold has 1 five to Black's 0.",
        ),
        (make_game("oomw", size=3), "GG\nB\nGG", "The board is full, and each player has 0 fives."),
    ],
)
def test_a_result_has_its_reason(game, diagram, reason):
    assert game.commentary.result(Position.from_diagram(game, diagram)) == reason


def test_the_turn_limit_is_given_as_the_reason():
    play = Playthrough(make_game("oomw", max_turns=2), rolls=[2, 1, 5, 5])
    assert "not full after 2 turns" in play.game.commentary.result(play.position)


@pytest.mark.parametrize(("players", "size"), [(2, 5), (3, 5), (4, 5), (2, 2)])
def test_the_rules_card_counts_the_cells_that_stay_empty(players, size):
    game = make_game("omega", players=players, size=size)
    end = advance(Playthrough(game), game.stones, 0).position
    assert f"leaves {(end.board == 0).sum()} cell" in dict(game.commentary.rules(game))["The end"]
