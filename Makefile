PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lab bench check export refresh

demo: $(INSTALLED)
	$(BIN)/inbdr demo --out demo

# One notebook at a time: torch already uses every core.
test: check
	$(BIN)/nbdev_test --n-workers 1 --timing
	$(BIN)/pytest -q

lab: $(INSTALLED)
	$(BIN)/jupyter lab nbs

bench: $(INSTALLED)
	$(BIN)/python benchmarks/simulated.py
	$(BIN)/python benchmarks/hard.py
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

# Runs the notebooks in NB and keeps their outputs, without a warning that importing fastai sets off.
refresh: export
	PYTHONWARNINGS=ignore::FutureWarning:torch.jit._script $(BIN)/nbdev_test $(NB) --n-workers 1 --save
	$(BIN)/nbdev-clean

$(INSTALLED): settings.ini setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) -c constraints.txt -e ".[lab,distributed,dev]"
	touch $@
