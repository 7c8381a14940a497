"""Matches, arenas, ratings and reports: how good an agent is."""

from omega_env.arena import reports as reports  # which registers how each result shows itself
from omega_env.arena.perfect_play import (
    EndgameResult,
    WholeGameResult,
    score_endgames,
    score_whole_game,
)
from omega_env.arena.results import ArenaResult, Forfeit, Match, Standing
from omega_env.arena.running import Sprt, SprtResult, play_arena, play_match, play_sprt
from omega_env.records.game_record import GameRecord, read_records
from omega_env.stats.intervals import Estimate, PairTally, Tally
from omega_env.workers import Pool, WorkerLostError, open_pool

__all__ = [
    "ArenaResult",
    "EndgameResult",
    "Estimate",
    "Forfeit",
    "GameRecord",
    "Match",
    "PairTally",
    "Pool",
    "Sprt",
    "SprtResult",
    "Standing",
    "Tally",
    "WholeGameResult",
    "WorkerLostError",
    "open_pool",
    "play_arena",
    "play_match",
    "play_sprt",
    "read_records",
    "score_endgames",
    "score_whole_game",
]
