package githubfake

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/parts"
)

// description is GitHub's OpenAPI description of the fake's routes. A nil one accepts anything.
type description struct{ doc *openapi3.T }

var shared struct {
	once sync.Once
	spec *description
	err  error
}

// loadDescription gives a benchmark none, since checking each call would be most of what it measured.
func loadDescription(tb testing.TB) (spec *description) {
	t, isTest := tb.(*testing.T)
	if !isTest {
		return nil
	}
	t.Run("openapi", func(t *testing.T) {
		path := filepath.Join(parts.NodeModule(t, "@octokit/openapi"), "generated", "api.github.com.json")
		shared.once.Do(func() { shared.spec, shared.err = readDescription(path) })
		require.NoError(t, shared.err)
		spec = shared.spec
	})
	return spec
}

type sections map[string]map[string]json.RawMessage

func (s sections) add(section, name string, value json.RawMessage) {
	if s[section] == nil {
		s[section] = map[string]json.RawMessage{}
	}
	s[section][name] = value
}

type document struct {
	OpenAPI    string   `json:"openapi"`
	Paths      sections `json:"paths"`
	Components sections `json:"components"`
}

var reference = regexp.MustCompile(`"#/components/(\w+)/([^"/]+)"`)

// readDescription loads only the fake's routes and what they refer to, as the whole is slow to load.
func readDescription(path string) (*description, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var whole document
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, err
	}
	pruned := document{OpenAPI: whole.OpenAPI, Paths: sections{}, Components: sections{}}
	var follow func(json.RawMessage)
	follow = func(part json.RawMessage) {
		for _, match := range reference.FindAllStringSubmatch(string(part), -1) {
			if section, name := match[1], match[2]; pruned.Components[section][name] == nil {
				pruned.Components.add(section, name, whole.Components[section][name])
				follow(whole.Components[section][name])
			}
		}
	}
	for _, route := range routes {
		operation := whole.Paths[route.path][strings.ToLower(route.method)]
		if operation == nil {
			return nil, fmt.Errorf("GitHub has no %s %s", route.method, route.path)
		}
		pruned.Paths.add(route.path, strings.ToLower(route.method), operation)
		follow(operation)
	}
	if text, err = json.Marshal(pruned); err != nil {
		return nil, err
	}
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	seen := map[*openapi3.Schema]bool{}
	for _, schema := range doc.Components.Schemas {
		allowSubset(schema.Value, seen)
	}
	return &description{doc}, nil
}

// allowSubset lets a reply leave fields out, and forbids it any that GitHub
// lacks. So whatever a client reads from the fake, GitHub has too.
func allowSubset(schema *openapi3.Schema, seen map[*openapi3.Schema]bool) {
	if seen[schema] {
		return
	}
	seen[schema] = true
	for _, part := range schema.AllOf {
		for name, property := range part.Value.Properties {
			schema.WithPropertyRef(name, property)
		}
	}
	// With nothing required, several alternatives may fit.
	schema.Required, schema.AllOf, schema.AnyOf, schema.OneOf = nil, nil, slices.Concat(schema.AnyOf, schema.OneOf), nil
	schema.Discriminator = nil
	if len(schema.Properties) > 0 {
		schema.WithoutAdditionalProperties()
	}
	children := append(slices.Clone(schema.AnyOf), schema.Items)
	for _, property := range schema.Properties {
		children = append(children, property)
	}
	for _, child := range children {
		if child != nil {
			allowSubset(child.Value, seen)
		}
	}
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

// validate checks an exchange. A refusal that any route may give need not be listed for this one.
func (d *description) validate(route route, r *http.Request, answer reply, general bool) error {
	if d == nil {
		return nil
	}
	item := d.doc.Paths.Value(route.path)
	operation := item.GetOperation(route.method)
	for name := range r.URL.Query() {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("no query parameter %q", name)
		}
	}
	values := map[string]string{}
	for _, match := range placeholder.FindAllStringSubmatch(route.path, -1) {
		values[match[1]] = r.PathValue(match[1])
	}
	options := &openapi3filter.Options{SkipSettingDefaults: true, IncludeResponseStatus: !general}
	options.WithCustomSchemaErrorFunc(func(err *openapi3.SchemaError) string {
		return strings.Join(err.JSONPointer(), ".") + ": " + err.Reason
	})
	request := &openapi3filter.RequestValidationInput{Request: r, PathParams: values, Options: options,
		Route: &routers.Route{Spec: d.doc, Path: route.path, PathItem: item, Method: route.method, Operation: operation}}
	if err := openapi3filter.ValidateRequest(r.Context(), request); err != nil {
		return err
	}
	response := &openapi3filter.ResponseValidationInput{RequestValidationInput: request, Status: answer.status,
		Header: http.Header{"Content-Type": {"application/json"}}, Options: options}
	return openapi3filter.ValidateResponse(r.Context(), response.SetBodyBytes(answer.encode()))
}
