PYTHON ?= python3
BIN := .venv/bin
PIPELINES := .venv-pipelines/bin
BENCH := .venv-bench/bin
RUN := runs/quickstart-$(shell date +%Y%m%d-%H%M%S)

.PHONY: quickstart install test test-slow lint test-pipelines bench bench-learner

quickstart: .venv/.train
	$(BIN)/omega train quickstart --out $(RUN)
	$(BIN)/omega eval $(RUN) random --games 400
	$(BIN)/omega eval $(RUN) greedy --games 400

install: .venv/.dev

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --ignore tests/pipelines -m "not slow"

test-slow: .venv/.dev
	$(BIN)/pytest --numprocesses auto --ignore tests/pipelines -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples
	$(BIN)/lint-imports

test-pipelines: .venv-pipelines/.pipelines
	$(PIPELINES)/pytest tests/pipelines

bench: .venv-bench/.bench
	$(BENCH)/python -m benchmarks

bench-learner: .venv/.train
	$(BIN)/python -m benchmarks.learner

# Each stamp file is named for the extra that it stands for.
define install-extra
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint $< --editable '.[$(@F:.%=%)]'
	touch $@
endef

.venv/.train .venv/.dev .venv-bench/.bench: constraints.txt pyproject.toml
	$(install-extra)

.venv-pipelines/.pipelines: constraints-pipelines.txt pyproject.toml
	$(install-extra)
