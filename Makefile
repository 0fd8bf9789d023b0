PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lab bench check export

demo: $(INSTALLED)
	$(BIN)/inbdr demo --out demo

# One notebook at a time: torch already uses every core.
test: check
	$(BIN)/nbdev_test --n-workers 1 --timing
	$(BIN)/pytest -q

lab: $(INSTALLED)
	$(BIN)/jupyter lab nbs

bench: $(INSTALLED)
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/loading.py

check: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

export: $(INSTALLED)
	$(BIN)/ruff format
	$(BIN)/nbdev-clean
	$(BIN)/nbdev-export

$(INSTALLED): settings.ini setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) -c constraints.txt -e ".[lab,distributed,dev]"
	touch $@
