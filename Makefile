PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# `make test` validates the notebooks that take under 30 s, and `make validate` the others.
FAST := $(wildcard notebooks/00_*.ipynb notebooks/01_*.ipynb notebooks/08_*.ipynb)
SLOW := $(filter-out $(FAST),$(wildcard notebooks/*.ipynb))
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -q -n 2 --dist loadscope --nbval --nbval-current-env

# Set PEERS to a Python that has the project with its `peers` extra, to use it instead.
PEERS ?= .venv-peers/bin/python
# The scoreboard reads what the others store, so it comes last.
BENCHMARKS ?= gp_fit choose_gp choose_logistic suite awkward three_actions whole_ihdp trials \
	calibration fit_and_decide large_tables largest_table acic scoreboard

.PHONY: setup reproduce test validate browser lint wheel lower-bounds lab notebooks bench

setup: $(READY)

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.lock -e .
	touch $@

reproduce: $(READY)
	$(BIN)/dmal reproduce $(ARGS)

test: $(READY)
	$(PYTEST) tests --ignore tests/browser $(FAST)

validate: $(READY)
	$(PYTEST) $(SLOW)

# Needs Chromium or Chrome, on the PATH or named by CHROMIUM, and fails without.
browser: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q tests/browser

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/check_paper_imports.py

wheel: $(READY)
	scripts/check_wheel.sh $(BIN)/python

lower-bounds: $(READY)
	scripts/check_lower_bounds.sh $(BIN)/python

# It serves the whole clone, so that the notebooks' links to docs/ and data/ open.
lab: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab \
		--LabApp.default_url=/lab/tree/notebooks $(ARGS)

notebooks: $(READY)
	$(BIN)/python scripts/refresh.py $(ONLY)

bench: $(if $(filter file,$(origin PEERS)),.venv-peers/.installed)
	@set -e; for name in $(BENCHMARKS); do echo; echo "## $$name"; $(PEERS) benchmarks/$$name.py; done

# Apart from .venv, because the peers are large and hold some of our dependencies back.
.venv-peers/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --disable-pip-version-check -e '.[peers]'
	touch $@
