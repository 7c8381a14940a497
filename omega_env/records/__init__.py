"""Games that have been played, as files."""

from omega_env.records.game_record import GameRecord, iter_records, parse_records, read_records
from omega_env.records.numbering import read_game

__all__ = ["GameRecord", "iter_records", "parse_records", "read_game", "read_records"]
