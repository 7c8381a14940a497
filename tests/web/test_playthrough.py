from omega_env import make_game
from omega_env.web.playthrough import Playthrough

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


def test_opening_rolls_and_skipped_turns_are_told():
    play = Playthrough(OOMW, rolls=[2, 6, 5, 3])
    assert play.idle_rolls == ["Black rolled 2", "Gold rolled 6", "Gold rolled 5"]
    play.play("a1")
    assert play.idle_rolls == []
