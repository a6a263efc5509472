PYTHON ?= python3
BIN := .venv/bin
# Notebooks must start the environment's own Python.
export PATH := $(CURDIR)/$(BIN):$(PATH)
# With a test process on each core, more threads for linear algebra only get in the way.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: book test test-slow test-stand-ins test-built publishable lint lab bench setup

# Always from scratch: Sphinx cannot see that a change in lib/ or stan/ outdates a page.
book: setup
	rm -rf _build
	MARKETBAYES_QUIET=1 $(BIN)/jupyter-book build . --warningiserror --keep-going

test: setup lint
	$(PYTEST) --nbmake

test-slow: setup
	$(PYTEST) -m slow

test-stand-ins: setup
	MARKETBAYES_STAND_INS=1 $(PYTEST) --nbmake $$(grep -l allow_stand_in chapters/*.md)

# After `make book`. Needs Chromium on the PATH.
test-built: setup
	$(PYTEST) -m 'built and not slow' tests

publishable:
	@test -f _build/html/index.html
	@! grep -l 'data-stand-in="true"' _build/html/chapters/*.html || { echo "These pages show simulated stand-ins."; exit 1; }

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lab: setup
	$(BIN)/jupytext-config --settings-file .venv/etc/jupyter/labconfig/default_setting_overrides.json set-default-viewer markdown myst
	$(BIN)/jupyter lab chapters

bench: setup
	$(BIN)/python -m benchmarks $(PART)

setup: .venv/installed
	$(BIN)/marketbayes setup --data-optional

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps -e .
	@# Matplotlib announces its first font scan, which would land in a page.
	$(BIN)/python -c "import matplotlib.pyplot"
	touch $@
