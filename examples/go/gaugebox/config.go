package gaugebox

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// requireExported refuses a field that JSON would silently skip.
func requireExported(kind reflect.Type, name string, seen map[reflect.Type]bool) error {
	switch reflect.New(kind).Interface().(type) {
	case json.Unmarshaler, encoding.TextUnmarshaler: // Such as time.Time.
		return nil
	}
	if seen[kind] {
		return nil
	}
	seen[kind] = true
	switch kind.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return requireExported(kind.Elem(), name, seen)
	case reflect.Struct:
		for i := range kind.NumField() {
			field := kind.Field(i)
			if field.Tag.Get("json") == "-" || field.Name == "_" {
				continue
			}
			name := name + "." + field.Name
			if !field.IsExported() && !(field.Anonymous && field.Type.Kind() == reflect.Struct) {
				return fmt.Errorf("%s is unexported: capitalize it, or tag it `json:\"-\"`", name)
			}
			if err := requireExported(field.Type, name, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

// decodeConfig puts what the JSON text gives over the defaults in config.
func decodeConfig[Config any](text string, config *Config) error {
	var given Config
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&given)
	if wrong := new(json.UnmarshalTypeError); errors.As(err, &wrong) {
		key := strings.ToLower(wrong.Field) // Keys match in any case.
		return fmt.Errorf("config: %s must be %s, not %s", key, wrong.Type, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("config: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	dropDefaults(reflect.ValueOf(config).Elem(), reflect.ValueOf(given))
	return json.Unmarshal([]byte(text), config)
}

// dropDefaults clears what is given, as JSON would merge it with a default slice or map.
func dropDefaults(defaults, given reflect.Value) {
	switch {
	case given.IsZero() || defaults.IsZero():
	case given.Kind() == reflect.Pointer && defaults.CanSet():
		clone := reflect.New(defaults.Type().Elem()) // A test may start the plugin again.
		clone.Elem().Set(defaults.Elem())
		defaults.Set(clone)
		dropDefaults(clone.Elem(), given.Elem())
	case given.Kind() == reflect.Struct:
		for i := range given.NumField() {
			dropDefaults(defaults.Field(i), given.Field(i))
		}
	case defaults.CanSet():
		defaults.SetZero()
	}
}
