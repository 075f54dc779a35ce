PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install install-gpu train test lint bench lock

install: $(INSTALLED)

# The GPU's dependencies are part of `install`, since the tests compile every kernel for one. This tries them out.
install-gpu: $(INSTALLED)
	$(BIN)/python train.py cluster.gpus=1 stop.steps=1 evaluation.games=0 wandb.mode=disabled run_dir=$$(mktemp -d)

train: $(INSTALLED)
	$(BIN)/python train.py $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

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

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gridarena needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time, that takes some minutes."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
