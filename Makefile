PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed

QUARTO := .venv/quarto
SITE := build/site

.PHONY: demo test browser wheel docs lab bench scores check export refresh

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

# Installs a wheel, and then the last commit, in a new environment, and uses each without a network.
wheel: $(INSTALLED)
	PIP_OPTIONS="$(PIP_OPTIONS)" $(BIN)/pytest -q -m install

# The site goes to _docs/. Quarto comes from conda-forge, through micromamba.
docs: $(INSTALLED) $(QUARTO)
	$(BIN)/python -c "from nbdev.serve import proc_nbs; proc_nbs(n_workers=0)"
	rm -rf $(SITE) && mkdir -p $(SITE)
	cp -r docs images CHANGELOG.md CITATION.cff $(SITE) && cp -r _proc $(SITE)/nbs && cp README.md $(SITE)/index.md
	mv $(SITE)/docs/_quarto.yml $(SITE)
	micromamba run -p $(CURDIR)/$(QUARTO) quarto render $(SITE)

$(QUARTO): | $(INSTALLED)
	micromamba create --quiet --yes -p $(CURDIR)/$@ -c conda-forge quarto

lab: $(INSTALLED)
	$(BIN)/jupyter lab nbs

# Time and memory, on Linux: docs/speed.md
bench: $(INSTALLED)
	for name in speed widgets batch slides training loading; do $(BIN)/python benchmarks/$$name.py || exit; done

# The other pages' figures. Those on real sections have their own commands there.
scores: $(INSTALLED)
	for name in simulated hard calibration piths taps retraining widths dating cells species; do $(BIN)/python benchmarks/$$name.py || exit; done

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

$(INSTALLED): .python-version settings.ini setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) -c constraints.txt -e ".[lab,distributed,dev]"
	touch $@
