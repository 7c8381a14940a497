"""The Pythons that stand for our users' machines. Each is set up in a folder of its own."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.pipelines.ray_cluster import run_isolated
from tests.snippets import ROOT

COLAB = Path(__file__).with_name("colab.txt")
TEST_TOOLS = ["pytest", "httpx", "playwright"]
HOUR = 3600


class PlatformError(Exception):
    pass


@dataclass
class Python:
    command: list
    variables: dict = field(default_factory=dict)
    extras: list = field(default_factory=list)
    runs_tests: bool = True

    def run(self, *arguments, cwd=None):
        """With no network but loopback. Whatever it has started ends with it."""
        settings = (f"{name}={value}" for name, value in self.variables.items())
        return checked(run_isolated(["env", *settings, *self.command, *arguments], cwd, HOUR))


def checked(done):
    if done.returncode:
        raise PlatformError(f"status {done.returncode}\n{done.stdout[-6000:]}{done.stderr[-6000:]}")
    return done


def call(*command):
    return checked(subprocess.run(list(map(str, command)), capture_output=True, text=True))


def uv(*arguments):
    return call(sys.executable, "-m", "uv", *arguments)


def need(*programs, packages):
    """Install Debian's `packages`, if one of the programs is missing."""
    if all(map(shutil.which, programs)):
        return
    if not shutil.which("apt-get"):
        raise PlatformError(f"it needs {' and '.join(programs)} on PATH")
    apt = ["sudo", "apt-get"] if os.geteuid() else ["apt-get"]
    call(*apt, "update")
    call(*apt, "install", "--yes", "--no-install-recommends", *packages)


def conda(prefix, platform, *packages):
    """conda-forge has a Python for every platform, which any other platform can unpack."""
    if not shutil.which("micromamba"):
        raise PlatformError("it needs micromamba on PATH, to fetch a Python from conda-forge")
    if not (prefix / "conda-meta" / "history").exists():
        source = "--override-channels", "--channel=conda-forge", f"--platform={platform}"
        call("micromamba", "create", "--yes", "--no-pyc", "--prefix", prefix, *source, *packages)
    return prefix


def install(*arguments):
    """Always anew for our own wheel, whose version stays the same between commits."""
    torch = ["--torch-backend=cpu"] if os.environ.get("TORCH") == "cpu" else []
    flags = "--only-binary=:all:", "--reinstall-package=omega-env", *torch
    uv("pip", "install", *flags, *arguments)


def with_extras(wheel, extras):
    return f"{wheel}[{','.join(extras)}]" if extras else wheel


def virtual_environment(folder, interpreter):
    uv("venv", "--clear", "--python", interpreter, folder / "venv")
    return folder / "venv" / "bin" / "python"


def oldest(folder, wheel, extras):
    """The lower bound of each dependency."""
    python = virtual_environment(folder, sys.executable)
    bounds = "--requirements", ROOT / "pyproject.toml", *(f"--extra={extra}" for extra in extras)
    install("--python", python, "--resolution=lowest-direct", *bounds)
    install("--python", python, with_extras(wheel, extras), *TEST_TOOLS)
    return Python([python], extras=extras)


def newest(folder, wheel, extras):
    """The newest Python, and the newest release of each dependency."""
    base = conda(folder / "python", "linux-64", "python=3.14")
    python = virtual_environment(folder, base / "bin" / "python")
    install("--python", python, with_extras(wheel, extras), *TEST_TOOLS)
    return Python([python], extras=extras)


def colab(folder, wheel, extras):
    """The versions that Colab ships, none of which installing us may change."""
    base = conda(folder / "python", "linux-64", "python=3.13")
    python = virtual_environment(folder, base / "bin" / "python")
    extras = [extra for extra in extras if extra in ("train", "web", "jax")]
    pins = [line for line in COLAB.read_text().splitlines() if not line.startswith("#")]
    install("--python", python, *(pin for pin in pins if "train" in extras or "torch" not in pin))
    before = set(uv("pip", "freeze", "--python", python).stdout.split())
    install("--python", python, with_extras(wheel, extras), *TEST_TOOLS)
    if changed := before - set(uv("pip", "freeze", "--python", python).stdout.split()):
        raise PlatformError(f"installing replaced {', '.join(sorted(changed))}")
    return Python([python], extras=extras)


def no_avx(folder, wheel, extras):
    """Code compiled for an x86 processor of 2008, with no AVX."""
    processor = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt,-avx,-fma"}
    return Python([sys.executable], processor, runs_tests=False)


def windows(folder, wheel, extras):
    """Windows' builds of Python and of every wheel, under Wine."""
    linker = "x86_64-w64-mingw32-ld"
    need("wine", linker, packages=["wine", "wine64", "binutils-mingw-w64-x86-64"])
    home, extras = conda(folder / "python", "win-64", "python=3.12"), set(extras) & {"train"}
    target = "--python-version=3.12", "--python-platform=x86_64-pc-windows-msvc"
    site = home / "Lib" / "site-packages"
    install("--target", site, *target, with_extras(wheel, extras), "pytest")

    # Wine 8 lacks a function that `platform` calls through this module, which is optional,
    (home / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    # and the library from which Rust's extensions draw random numbers.
    exports = folder / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    call(linker, "--shared", "--entry=0", "-o", home / "bcryptprimitives.dll", exports)
    libraries = (f"Z:{path}".replace("/", "\\") for path in (home, home / "Library" / "bin"))
    variables = {
        "WINEPREFIX": folder / "prefix",
        "WINEPATH": ";".join(libraries),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe=d",  # no .NET, browser or debugger
        "KMP_AFFINITY": "disabled",  # or torch's OpenMP asks for a function that Wine lacks
        "DISPLAY": "",
        "XDG_CACHE_HOME": "",  # so that compiled code goes where it does on Windows
        "NUMBA_CACHE_DIR": "",
    }
    # NumPy needs more of the C runtime than Wine's has. Wine's own programs hang on any other.
    key = r"HKCU\Software\Wine\AppDefaults\python.exe\DllOverrides"
    override = f"wine reg add '{key}' /v ucrtbase /d native,builtin /f && wineserver --wait"
    Python(["sh", "-c", override], variables).run()
    return Python(["wine", home / "python.exe"], variables, list(extras))


def arm(folder, wheel, extras):
    """Linux's ARM builds under qemu, with plain NEON. Such a process cannot start another."""
    need("qemu-aarch64-static", packages=["qemu-user-static"])
    libraries = "sysroot_linux-aarch64=2.28", "libstdcxx", "libgomp"
    home = conda(folder / "python", "linux-aarch64", "python=3.12", *libraries)
    target = "--python-version=3.12", "--python-platform=aarch64-manylinux_2_28"
    install("--target", home / "lib" / "python3.12" / "site-packages", *target, wheel)
    system = home / "aarch64-conda-linux-gnu" / "sysroot"
    search_path = f"LD_LIBRARY_PATH={home / 'lib'}:{system / 'lib64'}"
    qemu = "qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", system, "-E", search_path
    return Python([*qemu, home / "bin" / "python3.12"], runs_tests=False)


PLATFORMS = {one.__name__: one for one in (oldest, newest, colab, no_avx, windows, arm)}
