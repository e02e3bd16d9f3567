package gaugebox

import (
	"fmt"
	"os"
	"path"
	"runtime"
	"runtime/debug"
	"strings"

	wit "go.bytecodealliance.org/pkg/wit/types"
)

// enter runs an export's body, and turns its error or panic into the WIT's err.
func enter[T any](body func() (T, error)) wit.Result[T, string] {
	setInExport(true)
	defer setInExport(false)
	var value T
	err := catchPanic(func() (err error) {
		value, err = body()
		return err
	})
	if err != nil {
		return wit.Err[T](valid(describe(err)))
	}
	return wit.Ok[T, string](value)
}

// catchPanic turns a panic into an error of one line, and logs its trace.
func catchPanic(body func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "panic: %v\n%s", cause, debug.Stack())
			err = fmt.Errorf("panic: %v%s", cause, placeInMain())
		}
	}()
	return body()
}

func placeInMain() string {
	for depth := 0; ; depth++ {
		pc, file, line, ok := runtime.Caller(depth)
		if !ok {
			return ""
		}
		if strings.HasPrefix(runtime.FuncForPC(pc).Name(), "main.") {
			return fmt.Sprintf(" (%s:%d)", path.Base(file), line)
		}
	}
}
