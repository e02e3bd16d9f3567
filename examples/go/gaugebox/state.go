package gaugebox

import (
	"encoding/json"
	"fmt"
	"os"
	"unsafe"

	"example.com/plugin/bindings"
)

// stateStore holds the state as JSON. Each call works on a draft, so a failed one changes nothing.
type stateStore[State any] struct{ encoded []byte }

func (s *stateStore[State]) load() { s.encoded = bindings.LoadState().SomeOr(nil) }

func (s *stateStore[State]) draft() *State {
	state := new(State)
	if s.encoded == nil {
		return state
	}
	if err := json.Unmarshal(s.encoded, state); err != nil {
		fmt.Fprintln(os.Stderr, "starting afresh, as the saved state cannot be read:", err)
		s.encoded = nil
		return new(State)
	}
	return state
}

// keep makes a draft the state, in this instance only.
func (s *stateStore[State]) keep(state *State) error {
	encoded, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("saved state: %w", err)
	}
	s.encoded = encoded
	return nil
}

// save keeps a draft, and has the host commit it with the report.
func (s *stateStore[State]) save(state *State) error {
	if unsafe.Sizeof(*state) == 0 {
		return nil
	}
	var next stateStore[State]
	if err := next.keep(state); err != nil {
		return err
	}
	if _, err := unwrap("saved state", bindings.SaveState(next.encoded)); err != nil {
		return err
	}
	*s = next
	return nil
}
