package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of drover.yaml, for editors. It describes the
// usual spelling; Load accepts more, such as keys in any letter case.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{
		Anonymous:                  true,
		ExpandedStruct:             true,
		FieldNameTag:               "yaml",
		RequiredFromJSONSchemaTags: true,
		Mapper:                     scalarSchema,
		LookupComment: func(t reflect.Type, name string) string {
			if t.Kind() != reflect.Struct {
				return ""
			}
			field, _ := t.FieldByName(name)
			return field.Tag.Get("doc")
		},
	}
	schema := reflector.Reflect(&Config{})
	schema.Title = "drover.yaml"
	schema.PatternProperties = map[string]*jsonschema.Schema{"^" + anchorPrefix: jsonschema.TrueSchema}
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding the schema: %w", err)
	}
	return append(text, '\n'), nil
}

func scalarSchema(t reflect.Type) *jsonschema.Schema {
	textOrNumber := func(pattern string) *jsonschema.Schema {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string", Pattern: pattern}, {Type: "number", Minimum: "0"}}}
	}
	switch zero := reflect.Zero(t).Interface().(type) {
	case time.Duration:
		return textOrNumber(`^([0-9.]+ ?(ms|s|m|h|d) ?)+$`)
	case Bytes:
		return textOrNumber(`^[0-9.]+ ?[kKmMgGtT]?i?[bB]?$`)
	case Checks:
		named := &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{scalarSchema(reflect.TypeFor[ChecksMode]()), named}}
	case enum:
		schema := &jsonschema.Schema{Type: "string"}
		for _, value := range zero.values() {
			schema.Enum = append(schema.Enum, value)
		}
		return schema
	}
	return nil
}
