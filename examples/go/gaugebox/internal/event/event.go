// Package event defines events.Event. It is internal so that a handler can name its parameter's
// type only by importing package events, which is what makes the plugin export `events`.
package event

import "example.com/plugin/bindings"

// Event is something that happened in an application.
type Event struct {
	Kind   string
	Labels map[string]string
	// Fields may be negative, infinite or NaN.
	Fields map[string]float64
}

// From converts the WIT's event.
func From(raw bindings.Event) Event {
	event := Event{raw.Kind, map[string]string{}, map[string]float64{}}
	for _, label := range raw.Labels {
		event.Labels[label.Name] = label.Value
	}
	for _, field := range raw.Fields {
		event.Fields[field.Name] = field.Value
	}
	return event
}
