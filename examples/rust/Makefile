GAUGEBOX ?= gaugebox
TARGET = wasm32-wasip2

logcount.wasm: $(shell find src -name '*.rs') Cargo.toml plugin.toml
	test -d "$$(rustc --print target-libdir --target $(TARGET))" || rustup target add $(TARGET)
	cargo build --release --target $(TARGET) --target-dir target
	cp target/$(TARGET)/release/$(subst -,_,$@) $@.tmp
	$(GAUGEBOX) pack $@.tmp
	mv $@.tmp $@
