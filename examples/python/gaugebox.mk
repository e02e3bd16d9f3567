# `make` builds the plugin, and `make test` runs its unit tests. `gaugebox new --update` replaces
# this file and the folder gaugebox/.
GAUGEBOX ?= gaugebox
PYTHON ?= python3

SOURCES := $(shell find . -name '.?*' -prune -o -name '*.py' ! -name 'test_*' -print)
WIT := wit/metrics.wit wit/system/system.wit
INSTALL := .venv/bin/python -m pip install --quiet --disable-pip-version-check -r

$(NAME).wasm: $(SOURCES) $(WIT) .venv/has-tools plugin.toml
	.venv/bin/python -I gaugebox/build.py $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

.PHONY: test
test: .venv/has-packages
	.venv/bin/python -m unittest

.venv/has-packages: requirements.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $<
	touch $@

# These come second, so that the helper's versions win over any in requirements.txt.
.venv/has-tools: gaugebox/build-requirements.txt .venv/has-packages
	$(INSTALL) $<
	touch $@
