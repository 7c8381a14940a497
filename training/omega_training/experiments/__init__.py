"""From runs to a result: several seeds, their comparison, progress, and exploitability."""

from omega_training.experiments.comparison import (
    Comparison,
    Setting,
    compare,
    comparison_csv,
    comparison_report,
)
from omega_training.experiments.exploiting import Exploitation, exploit, exploit_report
from omega_training.experiments.seeds import train_seeds
from omega_training.experiments.snapshots import SnapshotRatings, rate_snapshots, snapshots_report

__all__ = [
    "Comparison",
    "Exploitation",
    "Setting",
    "SnapshotRatings",
    "compare",
    "comparison_csv",
    "comparison_report",
    "exploit",
    "exploit_report",
    "rate_snapshots",
    "snapshots_report",
    "train_seeds",
]
