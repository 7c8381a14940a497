"""What a move is worth, where a game was lost, and whether one setting beats another."""

from omega_env.analysis.games import GameAnalysis, Step, analyse_game
from omega_env.analysis.positions import PositionAnalysis, analyse_position, default_analyst
from omega_env.analysis.report import game_report
from omega_env.arena.perfect_play import ExactResult, best_response
from omega_env.reports import Report
from omega_env.stats.seeds import (
    Difference,
    compare_scores,
    interquartile_mean,
    probability_of_improvement,
)

__all__ = [
    "Difference",
    "ExactResult",
    "GameAnalysis",
    "PositionAnalysis",
    "Report",
    "Step",
    "analyse_game",
    "analyse_position",
    "best_response",
    "compare_scores",
    "default_analyst",
    "game_report",
    "interquartile_mean",
    "probability_of_improvement",
]
