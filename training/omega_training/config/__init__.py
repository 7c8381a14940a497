"""Training configs: their schema and defaults, and how one is read and resolved."""

from omega_training.config.loading import dump_config, load_config, make_config
from omega_training.config.schema import Config

__all__ = ["Config", "dump_config", "load_config", "make_config"]
