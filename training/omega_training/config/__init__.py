"""Training configs: their schema, and reading them from YAML."""

from omega_training.config.loading import dump_config, load_config
from omega_training.config.schema import Config

__all__ = ["Config", "dump_config", "load_config"]
