package config

import (
	"bytes"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const (
	manualFile = "../../docs/configuration.md"
	schemaFile = "../../docs/drover.schema.json"
)

var update = flag.Bool("update", false, "rewrite docs/drover.schema.json")

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestSchemaFileIsCurrent(t *testing.T) {
	schema, err := Schema()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(schemaFile, schema, 0o644))
	}
	require.Equal(t, string(schema), read(t, schemaFile), "run: go test ./internal/config -update")
}

func TestExamplesLoadAndFitTheSchema(t *testing.T) {
	text, err := Schema()
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("drover.schema.json", document))
	schema, err := compiler.Compile("drover.schema.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		return schema.Validate(value)
	}

	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, manualFile), -1)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		parse(t, example[1])
		assert.NoError(t, validate(example[1]))
	}
	for _, keys := range []string{"lable: x", "forge: gitlab", "poll: soon", "ci: {checks: named}"} {
		assert.Error(t, validate(inRepo(keys)), keys)
	}
}

// leafKeys spells keys as the manual does: those of agents and repositories without their prefix.
func leafKeys(key string, t reflect.Type) []string {
	switch {
	case t == reflect.TypeFor[Agent](), t == reflect.TypeFor[Repo](), t == reflect.TypeFor[Settings]():
		key = ""
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		return leafKeys(key+"[]", t.Elem())
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
		return leafKeys(key+".NAME", t.Elem())
	case t.Kind() != reflect.Struct, t == reflect.TypeFor[Checks]():
		return []string{key}
	}
	var leaves []string
	keys, fields := keysOf(t)
	for i, name := range keys {
		leaves = append(leaves, leafKeys(child(key, name), t.FieldByIndex(fields[i]).Type)...)
	}
	return leaves
}

func TestManualHasARowForEveryKey(t *testing.T) {
	manual, keys := read(t, manualFile), leafKeys("", reflect.TypeFor[Config]())
	require.Contains(t, keys, "sandbox.services[].port")
	for _, key := range keys {
		assert.True(t, regexp.MustCompile("(?m)^\\|[^|]*`"+regexp.QuoteMeta(key)+"`").MatchString(manual), "%s is not in the manual", key)
	}
	keyTables, _, _ := strings.Cut(manual, "| Path | Holds |")
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_]+(?:[.\\[][^`]*)?)`").FindAllStringSubmatch(keyTables, -1) {
		known := func(key string) bool {
			return key == row[1] || strings.HasPrefix(key, row[1]+".") || strings.HasPrefix(key, row[1]+"[]")
		}
		assert.True(t, slices.ContainsFunc(keys, known) || slices.Contains([]string{"agents", "defaults", "repos"}, row[1]), "the manual has a row for %s, which is no key", row[1])
	}
}
