// Command otlp-receiver runs the OpenTelemetry collector's OTLP receiver for the end-to-end tests.
// It appends each request that it takes to a file, as a line of the collector's JSON.
//
//	otlp-receiver CONFIG FILE
//
// CONFIG is the receiver's protocols.http table, as JSON. While a file named "refuse" exists, the
// pipeline refuses for good each request that holds that file's text.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
)

func main() {
	if err := start(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
	log.Print("ready")
	select {}
}

func start(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: otlp-receiver CONFIG FILE")
	}
	var http map[string]any
	if err := json.Unmarshal([]byte(args[0]), &http); err != nil {
		return err
	}
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	keys := confmap.NewFromStringMap(map[string]any{"protocols": map[string]any{"http": http}})
	if err := keys.Unmarshal(config); err != nil {
		return err
	}

	next, err := appendingTo(args[1])
	if err != nil {
		return err
	}
	settings := receiver.Settings{
		ID:                component.NewID(factory.Type()),
		TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}
	server, err := factory.CreateMetrics(ctx, settings, config, next)
	if err != nil {
		return err
	}
	return server.Start(ctx, componenttest.NewNopHost())
}

// appendingTo stands where a collector's pipeline would. A request is in the file before it is
// answered.
func appendingTo(path string) (consumer.Metrics, error) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	return consumer.NewMetrics(func(_ context.Context, metrics pmetric.Metrics) error {
		line, err := new(pmetric.JSONMarshaler).MarshalMetrics(metrics)
		if err != nil {
			return err
		}
		if text, err := os.ReadFile("refuse"); err == nil && bytes.Contains(line, text) {
			return consumererror.NewPermanent(errors.New("the store refuses it"))
		}
		_, err = file.Write(append(line, '\n'))
		return err
	})
}
