"""Games that have been played, as files."""

from omega_env.records.files import read_game
from omega_env.records.game_record import GameRecord, iter_records, parse_records, read_records

__all__ = ["GameRecord", "iter_records", "parse_records", "read_game", "read_records"]
