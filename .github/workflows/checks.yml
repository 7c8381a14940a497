name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  PYTHON: python
  TORCH: cpu
  ORT_DISABLE_TELEMETRY: "1"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      # Only Linux's runners have a browser on PATH, and elsewhere the page's tests skip.
      - if: runner.os == 'Linux'
        run: make test test-slow
      - if: runner.os != 'Linux'
        run: env -u CI make test test-slow

  lint-docs-and-pipelines:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # make lint compares the API with a release's commit
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint docs
      # These tests make a network namespace of their own, which Ubuntu forbids by default.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-pipelines test-oldest
