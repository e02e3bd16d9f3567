GAUGEBOX ?= gaugebox
PYTHON ?= python3
SOURCES := $(shell find . -name '.?*' -prune -o -name '*.py' -print)

logcount.wasm: $(SOURCES) wit/metrics.wit .venv/installed plugin.toml
	VIRTUAL_ENV=.venv .venv/bin/componentize-py -q -d wit -w plugin componentize plugin -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

.venv/installed: requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@
