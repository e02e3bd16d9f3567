wc.wasm: main.go go.mod
	GOOS=wasip1 GOARCH=wasm go build -o wc.wasm
