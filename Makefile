PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test check bench

run: .venv/requirements.installed
	$(BIN)/btd serve $(ARGS)

test: .venv/requirements-dev.installed
	$(BIN)/python -m pytest -n auto --dist loadfile $(ARGS)

check: .venv/requirements-dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

# Name jobs to run only those: make bench ARGS="fit pages". ARGS=--list gives the names.
bench: .venv/requirements.installed $(if $(BTD_PEER_PYTHON),,.venv/peers/installed)
	BTD_PEER_PYTHON=$(or $(BTD_PEER_PYTHON),.venv/peers/bin/python) $(BIN)/python -m tests.benchmarks $(ARGS)

.venv/peers/installed: tests/benchmarks/peers.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

.venv/%.installed: %.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or newer is needed. Name yours: make PYTHON=python3.15")'
	test -d $(BIN) || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $< --editable .
	touch $@
