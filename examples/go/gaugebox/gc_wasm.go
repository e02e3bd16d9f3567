package gaugebox

import (
	"runtime"
	"runtime/debug"
	"sync"

	"example.com/plugin/bindings"
	witRuntime "go.bytecodealliance.org/pkg/wit/runtime"
)

// The garbage collector reads the clock, which traps while the host is allocating an argument or a
// result in our memory. So it runs only inside an export, and never during a host call.
var gc struct {
	sync.Mutex // Pausing yields, and no other goroutine may resume meanwhile.
	inExport   bool
	stats      runtime.MemStats
}

func init() {
	setInExport(false)
	bindings.BeforeHostCall, bindings.AfterHostCall = pauseGC, resumeGC
}

func setInExport(inExport bool) {
	pauseGC()
	gc.inExport = inExport
	resumeGC()
}

func pauseGC() {
	gc.Lock()
	// What the host allocates never starts a collection, so one may be overdue.
	if runtime.ReadMemStats(&gc.stats); gc.stats.HeapAlloc >= gc.stats.NextGC {
		runtime.GC()
	}
	debug.SetGCPercent(-1) // This also waits for a collection that is under way.
}

func resumeGC() {
	witRuntime.Unpin() // Or all that the host returned would stay until the next export.
	if gc.inExport {
		debug.SetGCPercent(100)
	}
	gc.Unlock()
}
