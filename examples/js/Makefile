SOURCES := $(shell find . \( -name '.?*' -o -name node_modules \) -prune -o -name '*.js' -print)
WORLD := node_modules/.world.wit

logcount.wasm: $(SOURCES) wit/metrics.wit gaugebox.wit node_modules/.installed
	cat wit/metrics.wit gaugebox.wit > $(WORLD)
	node_modules/.bin/componentize-qjs --sync -w $(WORLD) -n js-plugin -j plugin.js -o $@.tmp
	mv $@.tmp $@

node_modules/.installed: package.json
	npm install --no-save --no-audit --no-fund --include=dev
	touch $@
