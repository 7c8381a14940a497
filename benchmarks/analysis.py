"""Measure the game review against the exact solver.

    python -m benchmarks.analysis

The solver's truth is worked out here, from the end of each game back to `--depth` legal actions,
or to the first proof that would visit more than `--budget` positions.
"""

import argparse
import itertools
import re
import tempfile
from collections import Counter
from pathlib import Path

from omega_env import Game, make_game
from omega_env.analysis import GameAnalysis, analyse_game, game_report
from omega_env.arena import play_arena
from omega_env.records import GameRecord, read_records
from omega_env.search import solver

BOARDS = [
    make_game("omega", size=4),
    make_game("omega", size=5),
    make_game("omega", size=5, shape="rhombus"),
    make_game("omega", size=7, shape="triangle"),
]
#: Close games, which are often decided late enough for the solver to tell.
PAIRS = [["heuristic", "heuristic"], ["expert:temperature=5", "mcts:100"]]


def play(game: Game, agents: list[str], games: int, seed: int) -> list[GameRecord]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        play_arena(game, agents, games=2 * games, seed=seed, record=path, workers=1)
        records = sorted(read_records(path), key=lambda record: record.index or 0)
    # The two games of a pair share an opening, and may be the same game. Seats take turns.
    return [records[2 * pair + pair % 2] for pair in range(games)]


def true_values(analysis: GameAnalysis, depth: int, budget: int) -> dict[int, tuple[float, float]]:
    """By step number, what the best action and the one played were worth to the mover.

    The analysis only says which action to try first, which saves time and changes no value.
    """
    truth, record, positions = {}, analysis.record, analysis.record.positions()
    first_players_share = {0: 1.0, 1: 0.0, None: 0.5}[positions[-1].winner]
    for number in range(len(record.moves), 0, -1):
        position = positions[number - 1]
        if len(position.legal_actions()) > depth:
            break
        best = played = abs(position.player - first_players_share)
        if played < 1:
            try:
                first = analysis.steps[number - 1].best
                _, best = solver.best_action(record.game, position.row, first, budget)
            except TimeoutError:
                break
        truth[number], first_players_share = (best, played), abs(position.player - best)
    return truth


def headline(analysis: GameAnalysis) -> int | None:
    """The step that the report's last sentence names."""
    named = re.search(r"step (\d+)", game_report(analysis).finding)
    return int(named[1]) if named else None


def positions_with_two_figures(analysis: GameAnalysis) -> int:
    pairs = zip(analysis.record.positions(), itertools.pairwise(analysis.steps), strict=False)
    return sum(
        step.shares_after != following.win_probabilities
        for position, (step, following) in pairs
        if not position.play(step.action, roll=False).needs_roll
    )


def judge_omega(record: GameRecord, depth: int, budget: int) -> Counter[str]:
    analysis = analyse_game(record, line=1)
    truth, winner = true_values(analysis, depth, budget), record.final_position().winner
    from_won = [
        step.number
        for step in analysis.steps[record.opening :]
        if step.player != winner and truth.get(step.number, (0, 0))[0] == 1
    ]
    proven_best = [number for number, (best, played) in truth.items() if played == best]
    return Counter(
        games=1,
        provable=bool(from_won),
        right_headline=bool(from_won) and headline(analysis) == from_won[-1],
        proven_best=len(proven_best),
        best_called_mistake=sum(analysis.steps[number - 1].is_mistake for number in proven_best),
        steps=len(analysis.steps),
        two_figures=positions_with_two_figures(analysis),
    )


def judge_oomw(record: GameRecord) -> Counter[str]:
    seat = record.agents.index("random")
    if record.final_position().winner != 1 - seat:
        return Counter()
    analysis = analyse_game(record, line=1)
    number = headline(analysis)
    return Counter(
        lost=1,
        turn_named=number is not None and analysis.steps[number - 1].player == seat,
        has_mistake=any(step.player == seat for step in analysis.mistakes),
        steps=len(analysis.steps),
        two_figures=positions_with_two_figures(analysis),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200, help="of Omega")
    parser.add_argument("--oomw-games", type=int, default=200)
    parser.add_argument("--depth", type=int, default=20)
    parser.add_argument("--budget", type=int, default=40_000_000)
    parser.add_argument("--seed", type=int, default=2000)
    args = parser.parse_args()

    omega, oomw = Counter[str](), Counter[str]()
    matches = list(itertools.product(BOARDS, PAIRS)) if args.games else []
    for game, agents in matches:
        for record in play(game, agents, args.games // len(matches), args.seed):
            omega.update(judge_omega(record, args.depth, args.budget))
        print(f"After {game!r}, {' v '.join(agents)}: {dict(omega)}", flush=True)
    if args.oomw_games:
        for record in play(make_game("oomw"), ["random", "expert"], args.oomw_games, args.seed):
            oomw.update(judge_oomw(record))
        print("Oomw:", dict(oomw))


if __name__ == "__main__":
    main()
