PYTHON ?= python3
VENV := .venv
CONSTRAINTS := constraints.txt
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed-dev

.PHONY: install install-gpu train test test-services test-floors lint bench lock check-lock

install: $(INSTALLED)

install-gpu: $(VENV)/.installed-gpu
	$(BIN)/python train.py cluster.gpus=1 stop.steps=1 evaluation.games=0 wandb.mode=disabled run_dir=$$(mktemp -d)

train: $(VENV)/.installed
	$(BIN)/python train.py $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

# Against Slurm, which has to be installed, and Ray's job server and autoscaler. These would slow down every start of
# Ray, so they get an environment of their own.
test-services:
	$(MAKE) VENV=.tools/services .tools/services/.installed-dev .tools/services/.installed-services
	.tools/services/bin/python -m pytest tests/services $(ARGS)

# With the lowest version of each dependency that pyproject.toml allows.
test-floors:
	mkdir -p .tools && sed -n '/^dependencies/,/^]/s/^ *"\([^[>]*\).*>=\([^,"]*\).*/\1==\2/p' pyproject.toml > .tools/floors.txt
	$(MAKE) test VENV=.tools/floors CONSTRAINTS=.tools/floors.txt

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

# Resolves the dependencies for every platform at once. Pins stay where they can; ARGS=--upgrade moves them.
lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
	  --no-python-downloads --no-header --no-annotate --quiet --output-file $(CONSTRAINTS) $(ARGS)

check-lock: $(INSTALLED)
	PATH="$(BIN):$$PATH" .ci/check-lock $(CONSTRAINTS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "gridarena needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(BIN)/python -m pip install --constraint $(CONSTRAINTS) --editable .
	touch $@

# With one of the extras.
$(VENV)/.installed-%: pyproject.toml $(CONSTRAINTS) | $(BIN)/pip
	$(BIN)/python -m pip install --constraint $(CONSTRAINTS) --editable '.[$*]'
	touch $(VENV)/.installed $@
