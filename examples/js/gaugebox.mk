# The rules for a plugin in JavaScript or TypeScript. `gaugebox new --update` replaces this file.
GAUGEBOX ?= gaugebox

# A project in another folder may include this file.
HELPER_ROOT := $(dir $(lastword $(MAKEFILE_LIST)))
HELPER := $(HELPER_ROOT)gaugebox
INSTALLED := $(HELPER)/node_modules/.installed node_modules/.installed
NPM_INSTALL := npm install --no-save --no-audit --no-fund --include=dev --workspaces=false

FIND = find $1 \( -name '.?*' -o -name node_modules \) -prune \
	-o -type f \( $2 \) ! -name '* *' -print
SOURCES := $(shell $(call FIND,. $(HELPER),-name '*[jt]s' -o -name '*.json'))
TESTS := $(shell $(call FIND,.,-name '*.test.[jt]s' -o -name '*.test.[cm][jt]s'))
WIT := $(addprefix $(HELPER_ROOT)wit/,metrics.wit system/system.wit) $(HELPER)/engine/world.wit

$(NAME).wasm: $(SOURCES) $(HELPER).js $(WIT) $(INSTALLED) plugin.toml
	node $(HELPER)/build.js $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

# Node 20 cannot read TypeScript, so tsx does.
.PHONY: test
test: $(INSTALLED)
	TSX_TSCONFIG_PATH=$(firstword $(wildcard tsconfig.json) $(HELPER_ROOT)jsconfig.json) \
		$(HELPER)/node_modules/.bin/tsx --test $(TESTS)

$(HELPER)/node_modules/.installed: $(HELPER)/package.json
	cd $(HELPER) && $(NPM_INSTALL) --ignore-scripts
	touch $@

node_modules/.installed: package.json
	$(NPM_INSTALL)
	mkdir -p $(@D) && touch $@
