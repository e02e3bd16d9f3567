wc.wasm: main.c
	clang --target=wasm32-wasi -O2 -Wall -Wextra -Wl,--strip-debug main.c -o wc.wasm
