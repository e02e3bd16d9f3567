// Package gaugebox makes a Go program a gaugebox plugin: call [Export] from an init function.
//
// For the rest of the host's interface, such as PageSize or many files in one ReadFiles, call
// the bindings package directly. Strings given to it must be valid UTF-8.
package gaugebox

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"example.com/plugin/bindings"
	"example.com/plugin/gaugebox/internal/event"
	wit "go.bytecodealliance.org/pkg/wit/types"
)

// Plugin is a source of metrics. Config is decoded from the source's config table. State is kept
// as JSON between calls and restarts; struct{} keeps nothing. Each field of the two must be
// exported, or tagged `json:"-"`.
type Plugin[Config, State any] struct {
	Name, Version, Description string
	// Config holds the defaults. A list or map that is given replaces its default whole.
	Config Config
	// Start, if set, runs once in each instance. An error fails the source.
	Start func(config Config) error
	// Collect reports everything that is current. An error or a panic withdraws the source's
	// series and undoes the changes to state; for a partial result use [Report.Warn].
	Collect func(call Call, config Config, state *State, report *Report) error
	// OnEvent, if set, counts one posted event in the state. Its last parameter is an events.Event.
	// An error or a panic refuses the whole batch, and undoes that batch's changes to state.
	OnEvent func(config Config, state *State, event event.Event) error
}

// Call says why, and for whom, Collect is called.
type Call struct {
	// Source is the name that the operator gave this source.
	Source string
	// Scheduled is false for an extra call. Take samples only on scheduled calls.
	Scheduled bool
	Timeout   time.Duration
}

// Export makes plugin the one that the host calls.
func Export[Config, State any](plugin Plugin[Config, State]) {
	source := &source[Config, State]{plugin: plugin}
	bindings.Init = func(config string) wit.Result[bindings.PluginInfo, string] {
		return enter(func() (bindings.PluginInfo, error) {
			return bindings.PluginInfo{
				Name: plugin.Name, Version: plugin.Version, Description: plugin.Description,
			}, source.start(config)
		})
	}
	bindings.GetMetrics = func(info bindings.CallInfo) wit.Result[bindings.Report, string] {
		return enter(func() (bindings.Report, error) { return source.collect(info) })
	}
	bindings.OnEvents = func(batch []bindings.Event) wit.Result[wit.Unit, string] {
		return enter(func() (wit.Unit, error) { return wit.Unit{}, source.apply(batch) })
	}
}

// source is a plugin with what it keeps from call to call.
type source[Config, State any] struct {
	plugin Plugin[Config, State]
	config Config
	state  stateStore[State]
}

func (s *source[Config, State]) start(config string) error {
	s.config = s.plugin.Config
	seen := map[reflect.Type]bool{}
	if err := cmp.Or(
		requireExported(reflect.TypeFor[Config](), "Config", seen),
		requireExported(reflect.TypeFor[State](), "State", seen),
		decodeConfig(config, &s.config),
	); err != nil {
		return err
	}
	s.state.load()
	if s.plugin.Start == nil {
		return nil
	}
	return s.plugin.Start(s.config)
}

func (s *source[Config, State]) collect(info bindings.CallInfo) (bindings.Report, error) {
	call := Call{info.Source, info.Scheduled, time.Duration(info.TimeoutMs) * time.Millisecond}
	state, report := s.state.draft(), &Report{described: map[string]bool{}}
	if err := s.plugin.Collect(call, s.config, state, report); err != nil {
		return bindings.Report{}, err
	}
	return report.raw, s.state.save(state)
}

func (s *source[Config, State]) apply(batch []bindings.Event) error {
	if s.plugin.OnEvent == nil {
		return errors.New("the plugin takes no events, as it sets no OnEvent")
	}
	state := s.state.draft()
	for i, raw := range batch {
		handle := func() error { return s.plugin.OnEvent(s.config, state, event.From(raw)) }
		if err := catchPanic(handle); err != nil {
			return fmt.Errorf("event %d of %d: %w", i+1, len(batch), err)
		}
	}
	return s.state.keep(state)
}
