TARGET = wasm32-wasip2

logcount.wasm: $(shell find src -name '*.rs') Cargo.toml
	test -d "$$(rustc --print target-libdir --target $(TARGET))" || rustup target add $(TARGET)
	cargo build --release --target $(TARGET) --target-dir target
	cp target/$(TARGET)/release/$(subst -,_,$@) $@.tmp
	mv $@.tmp $@
