wc.wasm: main.go go.mod
	GOWORK=off GOOS=wasip1 GOARCH=wasm go build -o wc.wasm
