PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
PIPELINES := .venv-pipelines/$(SCRIPTS)
BENCH := .venv-bench/$(SCRIPTS)
GPU := .venv-gpu/$(SCRIPTS)
RUN := runs/fast-$(shell date +%Y%m%d-%H%M%S)
PYTEST := $(BIN)/pytest --numprocesses auto --ignore tests/pipelines --ignore tests/gpu

.PHONY: quickstart install test test-slow test-pipelines lint docs
.PHONY: test-oldest test-platforms test-gpu
.PHONY: baselines bench bench-learner bench-gpu

quickstart: .venv/.train
	$(BIN)/omega train fast --out $(RUN)
	$(BIN)/omega rate $(RUN)

install: .venv/.dev

test: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev
	$(PYTEST) -m slow

test-pipelines: .venv-pipelines/.pipelines
	$(PIPELINES)/pytest tests/pipelines

test-oldest: .venv/.dev
	$(BIN)/python -m tests.platforms oldest --no-torch

test-platforms: .venv/.dev
	$(BIN)/python -m tests.platforms

test-gpu: .venv-gpu/.gpu
	$(GPU)/pytest tests/gpu

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

bench: .venv-bench/.bench
	$(BENCH)/python -m benchmarks
	$(BENCH)/python -m benchmarks.release games
	$(BENCH)/python -m benchmarks.first_runs step rate

bench-learner: .venv/.dev
	$(BIN)/python -m benchmarks.learner
	$(BIN)/python -m benchmarks.release learner
	$(BIN)/python -m benchmarks.release commands --rounds 3
	$(BIN)/python -m benchmarks.first_runs train
	$(BIN)/python -m benchmarks.whole_runs
	$(BIN)/python -m benchmarks.interfaces

baselines: .venv/.dev .venv-pipelines/.pipelines
	$(BIN)/python -m benchmarks.baselines
	$(PIPELINES)/python -m benchmarks.baselines

bench-gpu: .venv-gpu/.gpu
	$(GPU)/python -m benchmarks.devices
	$(GPU)/python -m benchmarks.jax_step --gpu --games 1024 16384
	$(GPU)/python -m benchmarks.jax_opponent --games 4096

# The tests already fill the cores, and torch's threads would spin while they wait for one.
test test-slow: export OMP_NUM_THREADS = 1

# JAX would take three quarters of the card's memory from torch, which shares the process.
test-gpu: export XLA_PYTHON_CLIENT_PREALLOCATE = false
.venv-gpu/.gpu: override TORCH =

# With TORCH=cpu, uv first fetches torch's small CPU build from PyTorch's own index.
define install-cpu-torch
	$(@D)/$(SCRIPTS)/pip install --quiet uv
	$(@D)/$(SCRIPTS)/uv pip install --python $(@D) --torch-backend cpu --constraint $< torch
endef

# Each stamp file is named for the extra that it stands for.
define install-extra
	test -x $(@D)/$(SCRIPTS)/pip || $(PYTHON) -m venv $(@D)
	$(if $(filter cpu,$(TORCH)),$(install-cpu-torch))
	$(@D)/$(SCRIPTS)/pip install --quiet --constraint $< --editable '.[$(@F:.%=%)]'
	touch $@
endef

.venv/.train .venv/.dev .venv-bench/.bench .venv-gpu/.gpu: constraints.txt pyproject.toml
	$(install-extra)

.venv-pipelines/.pipelines: constraints-pipelines.txt pyproject.toml
	$(install-extra)
