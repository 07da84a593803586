package agent

import (
	"encoding/json"
	"fmt"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of the role's answer.
func (r Role) Schema() (json.RawMessage, error) {
	schema, err := r.reflect()
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}

// StrictSchema is Schema with every field required, as OpenAI's structured
// outputs demand. A field that doesn't apply is then given empty.
func (r Role) StrictSchema() (json.RawMessage, error) {
	schema, err := r.reflect()
	if err != nil {
		return nil, err
	}
	requireAll(schema)
	return json.Marshal(schema)
}

func (r Role) reflect() (*jsonschema.Schema, error) {
	blank, err := r.blankAnswer()
	if err != nil {
		return nil, err
	}
	schema := (&jsonschema.Reflector{DoNotReference: true, Anonymous: true}).Reflect(blank)
	schema.Version = "" // The CLIs' validators each know other drafts; these keywords are in all.
	return schema, nil
}

func (r Role) blankAnswer() (answer, error) {
	switch r {
	case Planner:
		return &Plan{}, nil
	case Builder:
		return &Build{}, nil
	case Reviewer:
		return &Review{}, nil
	case Applier:
		return &Repair{}, nil
	case Architect:
		return &Diagnosis{}, nil
	}
	return nil, fmt.Errorf("unknown role %q", r)
}

func requireAll(schema *jsonschema.Schema) {
	if schema.Items != nil {
		requireAll(schema.Items)
	}
	if schema.Properties == nil {
		return
	}
	schema.Required = nil
	for field := schema.Properties.Oldest(); field != nil; field = field.Next() {
		schema.Required = append(schema.Required, field.Key)
		requireAll(field.Value)
	}
}
