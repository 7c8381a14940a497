"""Any ordinary torch module trains, resumes exactly, exports and plays, or is told of at once."""

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, Position, make_agent, make_game
from omega_env.arena import play_match
from omega_env.networks.stored import Blueprint
from omega_training import Model
from omega_training.models.export import to_onnx
from tests.training import learners, runs, zoo

# Each of these ends an iteration on a minibatch of one, where its algorithm allows that.
SECTIONS = {
    "ppo": {},
    "alphazero": {"alphazero.boards": [{"games": 4}], "alphazero.batch_size": 64},
    "selfplay": {"selfplay.boards": [{"games": 16}], "selfplay.batch_size": 127},
}
# A sliced parameter makes AdamW go unfused, which would hide what fusing does to the others.
FUSED = [name for name in zoo.ORDINARY if name != "odd parameters"]


def train(folder, layers, algorithm="selfplay", **overrides):
    network = {"name": "zoo", "options": {"layers": layers}}
    config = learners.config(algorithm, "board") | {"network": network}
    return omega_training.train(
        config, folder, overrides=SECTIONS[algorithm] | overrides, workers=1, progress=False
    )


def analysis(agent, game):
    return np.concatenate(agent.analyse(Position.from_moves(game, [0, 5, 9])))


@pytest.mark.parametrize(
    ("layers", "optimiser"), [(FUSED, "adamw"), (list(zoo.ORDINARY), "muon")], ids=["fused", "all"]
)
@pytest.mark.parametrize("algorithm", learners.ALGORITHMS)
def test_ordinary_layers_train_resume_exactly_and_play(
    algorithm, layers, optimiser, tmp_path, caplog
):
    whole = train(tmp_path / "whole", layers, algorithm, optimiser=optimiser)
    half = train(tmp_path / "half", layers, algorithm, optimiser=optimiser, steps=1)
    halfway = dict(half.model.network.named_parameters())
    for name, weights in whole.model.network.named_parameters():
        assert weights.equal(halfway[name]) == (not weights.requires_grad or "unused" in name), name
    omega_training.train(half, resume=True, overrides={"steps": 256}, workers=1, progress=False)
    assert runs.contents(half.path) == runs.contents(whole.path)

    saved = whole.agent("latest")
    expected = analysis(whole.model.agent(), whole.game)
    np.testing.assert_array_equal(analysis(saved, whole.game), expected)
    assert not play_match(whole.game, whole.agent(simulations=2), "random", 2).forfeits
    assert not caplog.text


@pytest.mark.slow
def test_ordinary_layers_export_to_a_file_that_plays_alike(tmp_path):
    run = train(tmp_path / "run", list(zoo.ORDINARY), steps=1)
    (tmp_path / "zoo.onnx").write_bytes(to_onnx(run.model, run.game))
    exported = make_agent(tmp_path / "zoo.onnx")
    expected = analysis(run.agent(), run.game)
    np.testing.assert_allclose(analysis(exported, run.game), expected, atol=1e-4)
    assert not play_match(run.game, exported, "random", 6).forfeits


@pytest.mark.slow
def test_an_export_holds_no_path_even_inside_a_branch():
    game = make_game("omega", size=3)
    model = Model.build(game, Blueprint("zoo", {"layers": list(zoo.BRANCHING)}, "plain"))
    contents = to_onnx(model, game)
    assert b"then_branch" in contents
    assert b".py" not in contents


@pytest.mark.slow
def test_a_file_that_would_not_play_is_not_exported(tmp_path):
    run = train(tmp_path / "run", list(zoo.UNPLAYABLE), steps=1)
    with pytest.raises(InputError, match="onnxruntime cannot play"):
        to_onnx(run.model, run.game)


@pytest.mark.parametrize("habit", zoo.WARNED)
def test_a_habit_that_skews_results_gets_one_warning(habit, tmp_path, caplog):
    train(tmp_path / "run", [habit], steps=1)
    [warning] = caplog.messages
    assert zoo.WARNED[habit][1] in warning


@pytest.mark.parametrize("habit", zoo.REFUSED)
def test_a_habit_that_would_stop_the_run_is_refused_before_anything_is_written(habit, tmp_path):
    with pytest.raises(InputError, match=zoo.REFUSED[habit][1]) as raised:
        train(tmp_path / "run", [habit])
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_the_checks_leave_the_network_as_it_was_built(tmp_path):
    class Look(omega_training.Callback):
        def on_start(self, run):
            assert not run.model.network.layers[0][0].num_batches_tracked
            assert all(weights.grad is None for weights in run.model.network.parameters())
            return False

    network = {"name": "zoo", "options": {"layers": ["norms"]}}
    config = runs.SETTINGS["ppo"] | {"network": network}
    with torch.no_grad():
        assert not omega_training.train(config, tmp_path / "run", callbacks=[Look()]).steps


@pytest.mark.parametrize("algorithm", ["ppo", "selfplay"])
def test_ppo_scores_the_policy_that_played_and_still_keeps_running_statistics(algorithm, tmp_path):
    layers = ["norms", "channels_last", "transformer", "recurrent", "parametrised", "running mean"]
    run = train(tmp_path, layers, algorithm, learning_rate=0)
    assert [row["approx_kl"] for row in run.history] == pytest.approx([0, 0], abs=1e-7)
    batch_norm = run.model.network.layers[0][0]
    assert batch_norm.num_batches_tracked == 2
    assert batch_norm.running_mean.all()


def test_win_share_counts_as_zero_without_win_logits(tmp_path):
    both = [train(tmp_path / str(n), ["tied"], **{"selfplay.win_share": n}) for n in (0, 0.5)]
    torch.testing.assert_close(*(run.model.network.state_dict() for run in both), rtol=0, atol=0)
