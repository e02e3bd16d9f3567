GAUGEBOX ?= gaugebox
SOURCES := $(shell find . \( -name '.?*' -o -name node_modules \) -prune -o -name '*.js' -print)
WORLD := node_modules/.world.wit
ENTRY := node_modules/.entry.js

logcount.wasm: $(SOURCES) wit/metrics.wit gaugebox.wit node_modules/.installed plugin.toml
	cat wit/metrics.wit gaugebox.wit > $(WORLD)
	echo 'import { sourceOf } from "../gaugebox.js"; import * as all from "../plugin.js";' \
		'export const source = sourceOf(all);' > $(ENTRY)
	node_modules/.bin/componentize-qjs --sync -w $(WORLD) -n js-plugin -j $(ENTRY) \
		--module-root . -o $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@

node_modules/.installed: package.json
	npm install --no-save --no-audit --no-fund --include=dev --workspaces=false
	touch $@
