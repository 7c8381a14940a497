"""The checkpoint that a run starts or resumes from."""

import logging

from omega_env.networks.planes import GRAPH, GROUPS
from omega_env.networks.stored import Blueprint
from omega_training.config import Config, load_config
from omega_training.models.checkpoint import Checkpoint, load_checkpoint
from omega_training.models.model import Model
from omega_training.models.networks import make_blueprint
from omega_training.pretrained import weights_file
from omega_training.runs.folder import RunFolder
from omega_training.runs.isolation import seeded
from omega_training.runs.memory import check_before_building
from omega_training.runs.resuming import check_resumable, note_changes

_log = logging.getLogger(__name__)


def _blueprint(config: Config) -> Blueprint:
    return make_blueprint(config.network.name, config.network.arguments, config.planes)


def first_checkpoint(config: Config) -> tuple[Config, Checkpoint]:
    """The config with its network and planes spelt out, and the weights to start from."""
    game, init = config.make_game(), config.init
    if init is None:
        blueprint = _blueprint(config)
        check_before_building(config, game, blueprint)
        with seeded(config.seed):
            model = Model.build(game, blueprint)
    else:
        initial = load_checkpoint(weights_file(init, game))
        model = _with_groups(initial.model.for_game(game, init), config.planes)
        _report_overruled(config, model.blueprint)
    checkpoint = Checkpoint(game, model.network, blueprint=model.blueprint)
    return config.with_blueprint(model.blueprint), checkpoint


def _with_groups(model: Model, planes: str | None) -> Model:
    """The planes `groups` only add weights, so a network of the planes `graph` can take them up."""
    if (model.blueprint.name, model.planes, planes) != (GRAPH, GRAPH, GROUPS):
        return model
    wider = Model.build(model.game, model.blueprint._replace(planes=GROUPS))
    wider.network.load_state_dict(model.network.state_dict(), strict=False)
    return wider


def resumed_checkpoint(config: Config, folder: RunFolder) -> tuple[Config, Checkpoint]:
    """The config that a run goes on with, checked, and its latest checkpoint."""
    checkpoint, stored = load_checkpoint(folder.latest, with_state=True), load_config(folder.config)
    blueprint = checkpoint.model.blueprint
    if stored.init is not None:
        config = config.model_copy(update={"init": stored.init})
    else:
        check_resumable(config.with_blueprint(_blueprint(config)), checkpoint)
    _report_overruled(config, blueprint)
    config = config.with_blueprint(blueprint)
    check_resumable(config, checkpoint)
    note_changes(config, stored, checkpoint)
    return config, checkpoint


def _report_overruled(config: Config, blueprint: Blueprint) -> None:
    """A run that starts from other weights has their network, whatever its config says."""
    kept = config.with_blueprint(blueprint).network
    asked = config.network.model_dump(exclude_unset=True, exclude=kept.unused_keys)
    pairs = {f"network.{key}": (getattr(kept, key), value) for key, value in asked.items()}
    pairs["planes"] = blueprint.planes, config.planes or blueprint.planes
    for key, (actual, wanted) in pairs.items():
        if actual != (actual | wanted if isinstance(wanted, dict) else wanted):
            reason = "the run keeps the shape of the weights that it starts from"
            _log.warning("%s is %s, not %s: %s", key, actual, wanted, reason)
