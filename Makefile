PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

QUARTO := .venv/quarto
SITE := build/site

.PHONY: demo test browser docs lab bench check export refresh

demo: $(INSTALLED)
	$(BIN)/inbdr demo --out demo

# One notebook at a time: torch already uses every core.
test: check
	rm -rf build/workshop
	INBDR_WORKSHOP=$(CURDIR)/build/workshop $(BIN)/nbdev_test --n-workers 1 --timing
	$(BIN)/pytest -q

# Needs `chromium` on the PATH.
browser: $(INSTALLED)
	$(BIN)/pytest -q -m browser

# The site goes to _docs/. Quarto comes from conda-forge, through micromamba.
docs: $(INSTALLED) $(QUARTO)
	$(BIN)/python -c "from nbdev.serve import proc_nbs; proc_nbs(n_workers=0)"
	rm -rf $(SITE) && mkdir -p $(SITE)
	cp -r docs images CHANGELOG.md $(SITE) && cp -r _proc $(SITE)/nbs && cp README.md $(SITE)/index.md
	mv $(SITE)/docs/_quarto.yml $(SITE)
	micromamba run -p $(CURDIR)/$(QUARTO) quarto render $(SITE)

$(QUARTO): | $(INSTALLED)
	micromamba create --quiet --yes -p $(CURDIR)/$@ -c conda-forge quarto

lab: $(INSTALLED)
	$(BIN)/jupyter lab nbs

bench: $(INSTALLED)
	$(BIN)/python benchmarks/simulated.py
	$(BIN)/python benchmarks/hard.py
	$(BIN)/python benchmarks/scoring.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/widgets.py
	$(BIN)/python benchmarks/taps.py
	$(BIN)/python benchmarks/retraining.py
	$(BIN)/python benchmarks/widths.py
	$(BIN)/python benchmarks/dating.py
	$(BIN)/python benchmarks/batch.py many
	$(BIN)/python benchmarks/batch.py large
	$(BIN)/python benchmarks/cells.py
	$(BIN)/python benchmarks/species.py

check: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright

export: $(INSTALLED)
	$(BIN)/python tools/stamp_lessons.py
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
