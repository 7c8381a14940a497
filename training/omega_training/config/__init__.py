"""Reading training configs from YAML, and writing them back."""

from omega_training import algorithms  # noqa: F401 - each one registers its section
from omega_training.config.loading import dump_config, load_config, make_config
from omega_training.settings.schema import Config

__all__ = ["Config", "dump_config", "load_config", "make_config"]
