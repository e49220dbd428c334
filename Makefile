# Every target sets up what it needs, once: the virtual environment, the pinned dependencies and a browser.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The tests start many processes, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE
SERVICES := scheduler fetcher ingest observers crawler

.PHONY: demo run test test-slow test-shops lint view format docs bench chaos pin clean

demo: $(VENV)/.browser
	$(BIN)/pricewire demo $(ARGS)

run: $(VENV)/.browser
	$(BIN)/pricewire serve $(ARGS)

test: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/pytest --numprocesses=4 --dist=loadgroup -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev $(VENV)/.browser $(VENV)/.full-browser
	$(BIN)/pytest --numprocesses=2 -m slow $(ARGS)

test-shops: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/pytest tests/shops $(ARGS)

lint: $(VENV)/.dev view
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/view && $(BIN)/mypy --config-file ../../pyproject.toml --package pricewire
	cd build/view && $(BIN)/lint-imports ../../pyproject.toml --no-cache
	infra/lint_extension

# mypy, import-linter and editors do not follow setuptools' package map, so they get the installed layout as links.
view:
	@mkdir -p build/view/pricewire
	@find build/view/pricewire -maxdepth 1 -type l ! -exec test -e {} \; -delete
	@for path in pricewire/* $(SERVICES); do ln -sfn ../../../$$path build/view/pricewire/; done

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: $(VENV)/.installed
	$(BIN)/python docs/reference/generate.py

bench: $(VENV)/.bench $(VENV)/.browser
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(VENV)/.dev
	$(BIN)/python -m benchmarks.chaos $(ARGS)

pin: $(VENV)/.created
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --native-tls --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --group train --group bench --output-file constraints.txt

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pricewire needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	@touch $@

$(VENV)/.installed: $(VENV)/.created pyproject.toml constraints.txt
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.bench $(VENV)/.train: $(VENV)/.%: $(VENV)/.installed
	$(INSTALL) --group $*
	@touch $@

$(VENV)/.browser: $(VENV)/.installed
	$(BIN)/python infra/install_browser.py
	@touch $@

# The headless shell loads no extension.
$(VENV)/.full-browser: $(VENV)/.browser
	$(BIN)/python infra/install_browser.py --full
	@touch $@
