import pytest

from omega_env import InputError
from omega_training.config import dump_config, load_config
from omega_training.config.schema import config_keys
from omega_training.config.values import value_at
from omega_training.preset_files import presets
from tests.training.config_reference import config_reference

CLEAN = "steps: 1000000\nlearning_rate: 0.0003\ngame:\n  size: 6\nppo:\n  epochs: 10\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "config.yaml", overrides)

    return load


@pytest.mark.parametrize("name", presets())
def test_a_preset_loads_and_survives_being_saved(name, load):
    config = load_config(presets()[name])
    assert load(dump_config(config)) == config


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", " \t \n\n").replace(": ", " :   "), "utf-8"),
        (CLEAN.replace("  ", "\t"), "utf-8"),
        (CLEAN.replace(": ", ":\u00a0"), "utf-8"),
        ("# café\n" + CLEAN, "cp1252"),
        (CLEAN.replace("0.0003", "3e-4").replace("1000000", "1_000_000"), "utf-8"),
        (CLEAN.replace("1000000", "1e6").replace(": 10\n", ": 010\n"), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text, encoding):
    config = load(text, encoding=encoding)
    assert (config.steps, config.learning_rate, config.ppo.epochs) == (1_000_000, {0: 0.0003}, 10)
    assert config == load(CLEAN)


def test_set_overrides_nested_keys(load):
    config = load(CLEAN, "steps=2e3", "game.players=3", "evaluation.opponents=[greedy, mcts:10]")
    assert (config.steps, config.evaluation.opponents) == (2000, ["greedy", "mcts:10"])
    assert (config.make_game().players, config.make_game().cells) == (3, 91)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpes: 5", "unknown config key 'stpes'; did you mean 'steps'"),
        ("ppo: {epoch: 2}", "did you mean 'ppo.epochs'"),
        ("size: 6", "did you mean 'game.size'"),
        ("game: {sise: 6}", "did you mean 'size'"),
        ("game: {size: 11}", "from 2 to 10"),
        ("ppo.epochs: 2", "in a file, indent 'epochs:' under 'ppo:'"),
        ("1: 2", "unknown config key '1'"),
        ("ppo: {curriculum: [{oponents: {random: 1}}]}", "mean 'ppo.curriculum.opponents'"),
        ("alphazero: {boards: [{size: 3}]}", "mean 'alphazero.boards.options.size'"),
        ("alphazero: {warm_start: {games: 3}}", "unknown config key 'alphazero.warm_start.games'"),
        ("alphazero: {simulations: 3}\nppo: {}", "sections for alphazero and ppo; choose one"),
        ("extends: fats", "unknown preset 'fats'; did you mean 'fast'"),
        ("extends: config.yaml", "extends itself"),
        ("extends: [fast]", "'extends': should be text"),
        ("extends: other.yaml", "no config file"),
        ("game:\n  board_map:\n    ...\n    .#.\n    ...", "write 'board_map: \\|'"),
        ("game:\n  board_map: >\n    ...\n    ...\n", "joined the rows"),
        ("steps: 100.000", "can be read two ways"),
        ("learning_rate: {0: 1, 100.000: 0}", "can be read two ways"),
        ("learning_rate: {1e3: 1, 1_000: 0}", "'1_000' is given twice"),
        ("minutes: 1:30.5", "should be a number"),
        ("steps: 1M", r"should be a whole number \(got '1M'\)$"),
        ("steps:", "got nothing"),
        ("network: 32", "should be keys with values"),
        ("evaluation: {opponents: greedy}", "should be a list"),
        ("steps: 4\n seed: 1", "line 2: .* check the indentation"),
        (" steps: 4\nseed: 1", "line 2: .* check the indentation"),
        ("seed: 1\nsteps:4\nminutes: 1", "line 3: .* space after each colon"),
        ("steps: !!bool x", "not readable YAML"),
        ("steps: !!set [1]", "line 1"),
        ("steps: -1", "'steps': should be greater than or equal to 1"),
        ("steps: yes", "expected a number"),
        ("learning_rate: .nan", "finite"),
        ("steps: 1\nsteps: 2", "line 2: 'steps' is given twice"),
        ("steps: [1", "line 2"),
        ("a: &a [1]\nb: *a", "aliases are not supported"),
        ("a: !!python/name:os.getcwd", "could not determine a constructor"),
        ("", "holds no settings"),
        ("format: 3", "upgrade omega-env"),
        ("steps: 1,000", "write numbers as 1_000_000"),
        ("ppo: {batch_size: 63}", "last batch of one step"),
        ("ppo: {self_play: {share: 85}}", r"share': should be at most 1 \(got 85"),
        ("ppo: {envs: 100}", "multiple of envs"),
        ("ppo: {curriculum: [{from_step: 5, opponents: {random: 1}}]}", "start at 0"),
        ("alphazero: {boards: [{until_step: 9}]}", "in use at step 9"),
        pytest.param("#" * 70_000, "limit of 65,536 bytes", id="too long"),
        pytest.param("a: " + "[" * 5000, "not readable YAML", id="too deep"),
    ],
)
def test_a_bad_config_names_the_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_map_is_found_beside_its_config_and_kept_as_text(load, tmp_path):
    (tmp_path / "ring.txt").write_text("...\n.#.\n...\n")
    assert load("game: {board_map: ring.txt}").game["board_map"] == "...\n.#.\n..."
    config = load("algorithm: alphazero\nalphazero: {boards: [{options: {board_map: ring.txt}}]}")
    assert config.alphazero.boards[0].options == {"board_map": "...\n.#.\n..."}


def test_a_map_may_be_written_in_the_config(load):
    config = load("game:\n  board_map: |\n    . . .\n    # . .\n")
    assert config.game["board_map"] == "...\n#.."
    assert load(dump_config(config)) == config


def test_none_unsets_a_key(load):
    config = load("minutes: 5\ninit: None\nthreads: null", "minutes=none")
    assert (config.minutes, config.init, config.threads) == (None, None, None)


def test_three_decimal_zeros_are_a_plain_number_where_fractions_are_allowed(load):
    config = load("ppo: {gamma: 1.000}\nsteps: 2000.0")
    assert (config.ppo.gamma, config.steps) == (1, 2000)


@pytest.mark.parametrize("folder", ["3e-4", "none", "010"])
def test_a_name_that_looks_like_another_value_survives_being_saved(load, folder):
    assert load(dump_config(load(f"init: '{folder}'"))).init == folder


def test_an_empty_section_means_its_defaults(load):
    assert load("ppo:\ngame:\n") == load("algorithm: ppo")
    assert load("ppo:\n", "ppo.epochs=3").ppo.epochs == 3


def test_a_schedule_is_straight_between_its_points_and_flat_beyond():
    assert [value_at({10: 1.0, 20: 3.0}, step) for step in (0, 15, 99)] == [1, 2, 3]


def test_the_reference_describes_every_key_with_its_default_and_limit():
    assert [key for key, field in config_keys().items() if not field.description] == []
    assert "| `ppo.epochs` | `1` | 1,000 | Passes over each rollout. |" in config_reference()
