PYTHON ?= python3
VENV := .venv
EXTRAS := dev
CONSTRAINTS := constraints.txt
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install install-gpu train test test-services test-floors lint bench lock

install: $(INSTALLED)

# The GPU's dependencies are part of `install`, since the tests compile every kernel for one. This tries them out.
install-gpu: $(INSTALLED)
	$(BIN)/python train.py cluster.gpus=1 stop.steps=1 evaluation.games=0 wandb.mode=disabled run_dir=$$(mktemp -d)

train: $(INSTALLED)
	$(BIN)/python train.py $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

# Against Slurm, which has to be installed, and Ray's job server and autoscaler. These would slow down every start of
# Ray, so they get an environment of their own.
test-services:
	$(MAKE) install VENV=.tools/services EXTRAS=dev,services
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

# Records the versions in .venv. A local suffix such as +cpu is dropped, so that any build of torch fits.
lock:
	{ echo "# The tested versions. Written by 'make lock'."; \
	  $(BIN)/python -m pip list --format=freeze --exclude gridarena --exclude pip | sed 's/+.*//'; } > constraints.txt

$(INSTALLED): pyproject.toml $(CONSTRAINTS)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gridarena needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). The first time, that takes some minutes."
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable '.[$(EXTRAS)]'
	touch $@
