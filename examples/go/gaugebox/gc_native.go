//go:build !wasm

package gaugebox

// The fake host is Go too, so the garbage collector need not pause for it.
func setInExport(bool) {}
