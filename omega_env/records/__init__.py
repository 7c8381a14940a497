"""Games that have been played, as files."""

from omega_env.records.game_record import GameRecord, parse_records, read_records

__all__ = ["GameRecord", "parse_records", "read_records"]
