"""The cache of compiled code, and how compiled code behaves in other processes."""

import contextlib
import gc
import importlib
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.dispatcher import Dispatcher

import omega_env
from omega_env.core.rng import make_streams
from omega_env.games import game_names
from omega_env.jit import cache
from omega_env.jit import cache as sources
from tests.envs.tables import KINDS, VARIANTS

PACKAGE = Path(omega_env.__file__).parent
ROOT = Path(__file__).parents[2]
COUNT_COMPILES = """
import numba.core.event
compiles = numba.core.event.RecordingListener()
numba.core.event.register("numba:compile", compiles)
"""
HELPER = """
from omega_env.jit import inlined
@inlined
def number():
    return {}
"""
CALLER = """
from omega_env.jit import kernel
@kernel
def answer():
    return number()
"""
NOTHING_IS_LEGAL = """
import omega_env.games.omega.rules
@OMEGA.implements(interface.mark_legal)
def mark_legal(rules, row, mask):
    mask[:] = 0
"""


def run_python(code, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-B", "-c", COUNT_COMPILES + textwrap.dedent(code)],
        cwd=folder,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def copy_package(folder):
    shutil.copytree(PACKAGE, folder / "omega_env", ignore=shutil.ignore_patterns("__pycache__"))


def test_importing_and_help_compile_nothing_and_leave_torch_out(tmp_path):
    code = """
        import runpy, sys
        sys.argv = ["omega", "--help"]
        try:
            runpy.run_module("omega_env", run_name="__main__")
        finally:
            print(len(compiles.buffer), "torch" in sys.modules)
    """
    assert run_python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == "0 False"


def test_a_second_process_compiles_nothing_and_can_fork():
    for kind in KINDS:
        for name in game_names():
            kind(name, features=True).play(seed=0)
    batch = omega_env.make_batch("omega", 1)
    batch.step(batch.reset().action_mask.argmax(axis=1))
    code = """
        import os
        import numpy as np
        import omega_env
        from omega_env.games import game_names
        from tests.envs.tables import KINDS

        for name in reversed(game_names()):
            for kind in KINDS:
                kind(name, features=True).play(seed=0)

        batch = omega_env.make_batch("omega", 9000, threads=2)
        batch.reset()
        batch.step(np.full(9000, 0))
        if hasattr(os, "fork"):
            if not (child := os.fork()):
                os._exit(int(batch.step(np.full(9000, 1)).player.sum() != 9000))
            assert os.waitpid(child, 0)[1] == 0
        print(len(compiles.buffer))
    """
    assert run_python(code, ROOT) == "0"


def test_nothing_recompiles_for_other_options_or_kinds_of_array():
    def signatures():
        modules = [module for name, module in sys.modules.items() if name.startswith("omega_env")]
        values = [value for module in modules for value in vars(module).values()]
        return {one: len(one.signatures) for one in values if isinstance(one, Dispatcher)}

    for kind in KINDS:
        for name in game_names():
            kind(name).play(seed=0)
            kind(name, features=True).play(seed=0)
    before = signatures()
    assert sum(before.values()) > 10
    for kind in KINDS:
        for game in VARIANTS:
            kind(game, flat=True, reward="margin", shaped=True).play(seed=1, steps=5)
    read_only = np.broadcast_to(np.arange(1), 3)
    for actions in ([0] * 3, np.zeros(3, np.uint8), np.zeros(6, int)[::2], read_only):
        batch = omega_env.make_batch("omega", 3)
        batch.reset()
        assert batch.step(actions).action_mask[:, 0].tolist() == [0] * 3
    assert signatures() == before


@pytest.mark.slow
def test_it_works_with_nowhere_to_write(tmp_path):
    # Nobody can make a folder inside a file, whereas root ignores permissions.
    (tmp_path / "home").touch()
    copy_package(tmp_path)
    before = set(tmp_path.rglob("*"))
    code = """
        import omega_env
        print(omega_env.Position(omega_env.make_game("omega", size=2)).legal_actions())
    """
    unset = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"], "")
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path / "home"))
    assert run_python(code, tmp_path, **unset, **home) == str(list(range(7)))
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_an_edit_to_a_game_reaches_the_kernels_that_call_it(tmp_path):
    """The first process makes the edit after its imports, and so caches the old code late."""
    copy_package(tmp_path)
    edit = f"open('omega_env/games/omega/features.py', 'a').write({NOTHING_IS_LEGAL!r})"
    ask = "print(omega_env.Position(omega_env.make_game('omega', size=2)).legal_actions())"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run_python(f"import omega_env; {edit}; {ask}", tmp_path, **cache) == str(list(range(7)))
    assert run_python(f"import omega_env; {ask}", tmp_path, **cache) == "[]"


@pytest.mark.parametrize(
    ("imports", "file"),
    [
        ("from edited.inner import number", "edited/inner.py"),
        ("from .inner import number", "edited/inner.py"),
        ("from . import inner; number = inner.number", "edited/inner.py"),
        ("import edited.inner as inner\nnumber = inner.number", "edited/inner.py"),
        ("if True:\n    from edited.inner \\\n        import number", "edited/inner.py"),
        ("from beside import *", "beside.py"),
        ("import edited.outer\nnumber = edited.number", "edited/__init__.py"),
    ],
)
def test_an_edit_to_a_helper_reaches_its_callers(imports, file, tmp_path, monkeypatch):
    def answer_with(number):
        (tmp_path / file).write_text(HELPER.format(number))
        for module in ("edited.inner", "edited.outer", "edited", "beside"):
            sys.modules.pop(module, None)
        answer = importlib.import_module("edited.outer").answer
        return answer(), sum(answer.stats.cache_hits.values())

    (tmp_path / "edited").mkdir()
    (tmp_path / "edited" / "outer.py").write_text(imports + CALLER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    assert [answer_with(number) for number in (1, 1, 2, 2)] == [(1, 0), (1, 1), (2, 0), (2, 1)]

    for stored in (tmp_path / "cache").iterdir():
        stored.write_bytes(stored.read_bytes()[:100])
    assert answer_with(2) == (2, 0)


def test_a_reloaded_module_runs_its_new_code(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    (tmp_path / "reloaded.py").write_text(HELPER.format(1) + CALLER)
    module = importlib.import_module("reloaded")
    assert module.answer() == 1
    (tmp_path / "reloaded.py").write_text(HELPER.format(2) + CALLER)
    assert importlib.reload(module).answer() == 2


def test_code_without_a_source_file_is_told_apart_too(tmp_path, monkeypatch):
    def answer_with(number):
        cell = {"__name__": "__main__"}
        exec(HELPER.format(number) + CALLER, cell)
        return cell["answer"]()

    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    assert [answer_with(1), answer_with(2)] == [1, 2]


READER_IMPORTS = """
import collections, enum, types
import numba, numpy as np
from omega_env.jit import helper, kernel
"""
CLOSURE = "def make(n):\n    return helper(lambda: n)\nread = make(NUMBER)"
OVERLOAD = "def read(): ...\nnumba.extending.overload(read)(lambda: lambda: NUMBER)"


def cell_with(number, definition, expression):
    """A new kernel, as a notebook or a new process would define it, that reads `number`."""
    cell = {"__name__": "__main__", "NUMBER": number}
    exec(f"{READER_IMPORTS}{definition}\n@kernel\ndef answer(i):\n    return {expression}", cell)
    return cell


@pytest.mark.parametrize(
    ("definition", "expression", "is_kept"),
    [
        ("", "NUMBER", True),
        ("TABLE = np.full(5000, 9); TABLE[2500] = NUMBER", "TABLE[2499 + i]", True),
        ("TABLE = np.full((3, 3), NUMBER).T", "TABLE[i, 0]", True),
        ("TABLE = np.full((3, 3), NUMBER)[:, 1]", "TABLE[i]", False),
        ("TABLE = np.full(200_000, NUMBER)", "TABLE[i]", False),
        ("PAIR = 0, (np.full(2, NUMBER),)", "PAIR[1][0][i]", True),
        ("PAIR = collections.namedtuple('Pair', 'a b')(0, NUMBER)", "PAIR.b", True),
        ("Kind = enum.IntEnum('Kind', {'A': NUMBER})", "Kind.A + 0", True),
        ("a = types.ModuleType('a'); a.b = types.ModuleType('b'); a.b.c = NUMBER", "a.b.c", True),
        ("read = helper(lambda n=NUMBER: n)", "read()", True),
        ("read = numba.njit(lambda: NUMBER)", "read()", True),
        (CLOSURE, "read()", False),
        (OVERLOAD, "read()", False),
    ],
)
def test_a_kernel_gets_the_present_value_of_whatever_it_reads(
    definition, expression, is_kept, tmp_path, monkeypatch
):
    def answer_in_a_new_process(number):
        monkeypatch.setattr(sources, "_THIS_PROCESS", str(next(processes)))
        answer = cell_with(number, definition, expression)["answer"]
        return answer(1), sum(answer.stats.cache_hits.values())

    processes = iter(range(3))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    answers = [answer_in_a_new_process(number) for number in (1, 2, 1)]
    assert answers == [(1, 0), (2, 0), (1, is_kept)]


def test_a_helper_compiled_before_its_table_changed_is_kept_from_later_processes(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    reading = "TABLE = np.full(2, NUMBER); read = helper(lambda: TABLE[1])", "read()"
    cell = cell_with(1, *reading)
    assert cell["answer"](1) == 1
    cell["TABLE"][:] = 2
    assert cell["answer"](1.0) == 1  # the new signature links the old helper
    monkeypatch.setattr(sources, "_THIS_PROCESS", "another")
    assert cell_with(2, *reading)["answer"](1.0) == 2


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    folder, day = cache.cache_folder(), 24 * 3600
    cell_with(1, "", "NUMBER")["answer"](1)
    (used,) = folder.iterdir()
    ages = {used.name: 40, "stale": 40, "large": 20, "recent": 10}
    for name, days in ages.items():
        if name != used.name:
            (folder / name).write_bytes(bytes(10**6 * (name != "stale")))
        os.utime(folder / name, (time.time() - days * day,) * 2)
    cell_with(1, "", "NUMBER")["answer"](1)
    for number, most, kept in [(2, 3e6, {"large", "recent"}), (3, 1.5e6, {"recent"})]:
        monkeypatch.setattr(cache, "MAX_BYTES", most)
        cache.prune.cache_clear()
        cell_with(number, "", "NUMBER")["answer"](1)
        assert ages.keys() & set(os.listdir(folder)) == {used.name, *kept}


@pytest.mark.slow
def test_without_a_private_name_of_numba_it_loses_its_cache_and_says_so_once(tmp_path):
    code = """
        import warnings
        from omega_env.core.rng import make_streams
        from omega_env.batching.stepping import flag_ends
        import numpy as np
        {}
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            stream = make_streams([1], 1)
            flag_ends(np.zeros((1, 16), np.int16), np.zeros(1, bool), np.zeros(1, bool))
        print(stream.item(), ["compiles it again" in str(one.message) for one in said])
    """
    cache, stream = {"NUMBA_CACHE_DIR": str(tmp_path)}, make_streams([1], 1).item()
    lose = "del numba.core.compiler.CompileResult."
    for damage, said in [(lose + "_reduce", [True]), ("", []), (lose + "_rebuild", [True])]:
        assert run_python(code.format(damage), tmp_path, **cache) == f"{stream} {said}"


SHARED_HELPER = """
from omega_env.jit import inlined
@helper
def twice(i):
    print("doubling", i)
    return 2 * i
@inlined
def four_times(i):
    return twice(twice(i))
"""


def test_a_helper_is_compiled_once_for_all_its_callers_and_can_print(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    answer = cell_with(0, SHARED_HELPER, "twice(i) + four_times(i)")["answer"]
    with event.install_recorder("numba:compile") as compiles:
        assert answer(1) == 6
    names = [one.data["dispatcher"].__name__ for _, one in compiles.buffer if one.is_start]
    assert sorted(names) == ["answer", "four_times", "twice"]
    assert capsys.readouterr().out == "doubling 1\ndoubling 1\ndoubling 2\n"
    assert gc.isenabled()


def test_a_users_own_numba_function_can_call_a_helper():
    twice = cell_with(0, SHARED_HELPER, "0")["twice"]
    assert numba.njit(lambda i: np.full(2, twice(i)))(3).tolist() == [6, 6]


@pytest.mark.slow
def test_without_a_private_name_of_numba_it_compiles_in_numbas_own_way(tmp_path):
    code = """
        from numba.core.codegen import CPUCodeLibrary as Library
        optimise = Library._optimize_final_module
        del Library._optimize_final_module
        from omega_env.core.rng import make_streams
        from omega_env.jit.numba_internals import OPTIONS
        Library._optimize_final_module = optimise
        print(make_streams([1], 1).item(), "pipeline_class" in OPTIONS)
    """
    found = run_python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert found == f"{make_streams([1], 1).item()} False"


def test_stepping_leaves_torchs_thread_count_alone():
    torch = pytest.importorskip("torch")
    usual = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        batch = omega_env.make_batch("omega", 9000, threads=2)
        batch.step(batch.reset().action_mask.argmax(axis=1))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(usual)


def test_no_kernel_or_game_of_ours_reads_what_the_cache_cannot_see_into(monkeypatch):
    def digests(process):
        monkeypatch.setattr(cache, "_THIS_PROCESS", process)
        monkeypatch.setattr(cache, "_first_digests", {})
        return {function: cache.digest_of(function) for function in functions}

    with contextlib.suppress(ImportError):  # it needs torch
        importlib.import_module("omega_training.algorithms.selfplay.ppo")
    modules = [module for name, module in sys.modules.items() if name.startswith("omega_")]
    values = [value for module in modules for value in vars(module).values()]
    functions = [value.py_func for value in values if isinstance(value, Dispatcher)]
    for name in "omega", "oomw":
        functions += cache.implementations[omega_env.make_game(name).rules.type_name].values()
    assert digests("one") == digests("another")


def test_code_compiled_without_optimising_is_cached_apart(tmp_path):
    code = "from omega_env.jit import cache; print(cache._COMPILER)"
    assert run_python(code, tmp_path, NUMBA_OPT="0") != cache._COMPILER
