// Package events is for a plugin that sets OnEvent. Importing it makes the plugin take events.
//
//	func onEvent(_ Config, state *State, event events.Event) error {
//		if event.Kind != "upload" {
//			return errors.New("only uploads are counted")
//		}
//		state.Bytes += event.Fields["bytes"]
//		return nil
//	}
package events

import (
	_ "example.com/plugin/bindings/eventexport"
	"example.com/plugin/gaugebox/internal/event"
)

// Event has a Kind, Labels of strings and Fields of numbers. Whoever may post can put anything in
// it, so check the fields, and bound how many label values you keep.
type Event = event.Event
