package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// anchorPrefix starts top-level keys that exist only to hold YAML anchors.
const anchorPrefix = "x-"

// decodeConfig lays the document over c. The library's own decoding stops short
// of what people need here: keys in any case, and every mistake with its key.
func decodeConfig(r *report, root *yaml.Node, c *Config) {
	if root.Kind != yaml.MappingNode {
		r.lines[""] = root.Line
		r.addf("", "expected keys such as `repos:` at the top of the file")
		return
	}
	d := decoder{report: r, config: c}
	// Repositories go last, so that `defaults:` applies wherever it stands.
	var first, last []entry
	for _, e := range d.entries(root, "", canonical) {
		switch {
		case strings.HasPrefix(e.written.Value, anchorPrefix):
		case e.name == "repos":
			last = append(last, e)
		default:
			first = append(first, e)
		}
	}
	d.fields(append(first, last...), "", reflect.ValueOf(c).Elem())
}

type decoder struct {
	*report
	config *Config
}

// entry is one key of a mapping, under its canonical name.
type entry struct {
	name           string
	written, value *yaml.Node
}

// value lays n over v: mappings merge with what v holds and lists replace it.
// A key with no value leaves v alone.
func (d decoder) value(n *yaml.Node, key string, line int, v reflect.Value) {
	if n = resolve(n); isNull(n) {
		return
	}
	d.lines[key] = line
	switch {
	case v.Type() == reflect.TypeFor[Checks]():
		d.checks(n, key, v.Addr().Interface().(*Checks))
	case v.Kind() == reflect.Slice:
		d.list(n, key, v)
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		d.scalar(n, key, v)
	case n.Kind != yaml.MappingNode:
		d.addf(key, "expected keys and values%s", exampleKey(v))
	case v.Kind() == reflect.Map:
		d.named(n, key, v)
	default:
		d.fields(d.entries(n, key, canonical), key, v)
	}
}

func (d decoder) fields(entries []entry, key string, v reflect.Value) {
	valid, fields := keysOf(v.Type())
	for _, e := range entries {
		at := child(key, clip(e.name))
		if i := slices.Index(valid, e.name); i >= 0 {
			d.value(e.value, at, e.written.Line, v.FieldByIndex(fields[i]))
			continue
		}
		d.lines[at] = e.written.Line
		if repoKeys, _ := keysOf(reflect.TypeFor[Repo]()); slices.Contains(repoKeys, e.name) && (key == "" || key == "defaults") {
			d.addf(at, "this key belongs to a repository; move it into an entry of `repos:`")
			continue
		}
		d.add(at, "unknown key", nearest(e.name, valid))
	}
}

// named decodes a mapping whose keys the user chooses.
func (d decoder) named(n *yaml.Node, key string, v reflect.Value) {
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	fold := strings.ToLower
	if v.Type().Elem().Kind() == reflect.String {
		fold = strings.TrimSpace // environment variables keep their case
	}
	for _, e := range d.entries(n, key, fold) {
		name, element := reflect.ValueOf(e.name), reflect.New(v.Type().Elem()).Elem()
		if known := v.MapIndex(name); known.IsValid() {
			element.Set(known)
		}
		d.lines[child(key, e.name)] = e.written.Line
		d.value(e.value, child(key, e.name), e.written.Line, element)
		v.SetMapIndex(name, element)
	}
}

func (d decoder) list(n *yaml.Node, key string, v reflect.Value) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		// Splitting one string at commas or blanks would be a guess.
		if n.Kind != yaml.ScalarNode || v.Type().Elem().Kind() != reflect.String || strings.ContainsAny(n.Value, ", ") {
			d.addf(key, "expected a list: write [a, b], or start each entry with `- `")
			return
		}
		items = []*yaml.Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, element := range items {
		if repo, ok := v.Index(i).Addr().Interface().(*Repo); ok {
			repo.Settings = d.config.Defaults
		}
		if text := resolve(element); isNull(text) || text.Kind == yaml.ScalarNode && text.Value == "" {
			d.lines[item(key, i)] = element.Line
			d.addf(item(key, i), "empty entry; fill it in or remove it")
			continue
		}
		d.value(element, item(key, i), element.Line, v.Index(i))
	}
}

func (d decoder) checks(n *yaml.Node, key string, checks *Checks) {
	*checks = Checks{Mode: ChecksNamed}
	if n.Kind != yaml.SequenceNode {
		d.scalar(n, key, reflect.ValueOf(&checks.Mode).Elem())
		return
	}
	d.list(n, key, reflect.ValueOf(&checks.Names).Elem())
	if len(checks.Names) == 0 {
		d.addf(key, "an empty list is ambiguous; write auto or none")
	}
}

// entries lists a mapping's keys, followed by those that `<<` merges in and
// that it doesn't set itself.
func (d decoder) entries(n *yaml.Node, key string, fold func(string) string) []entry {
	var all, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		written, value := resolve(pair[0]), resolve(pair[1])
		name := fold(written.Value)
		switch {
		case written.Tag == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, d.entries(value, key, fold)...)
		case written.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				single := &yaml.Node{Content: []*yaml.Node{written, source}}
				merged = append(merged, d.entries(single, key, fold)...)
			}
		case seen[name] > 0:
			d.lines[child(key, name)] = written.Line
			d.addf(child(key, name), "already set on line %d; keep one", seen[name])
		default:
			seen[name] = written.Line
			all = append(all, entry{name, written, value})
		}
	}
	for _, e := range merged {
		if seen[e.name] == 0 {
			seen[e.name] = e.written.Line
			all = append(all, e)
		}
	}
	return all
}

// keysOf lists a struct's keys and the index of the field behind each.
func keysOf(t reflect.Type) (keys []string, fields [][]int) {
	for _, field := range reflect.VisibleFields(t) {
		if key := field.Tag.Get("yaml"); !field.Anonymous && key != "-" && key != "" {
			keys, fields = append(keys, key), append(fields, field.Index)
		}
	}
	return keys, fields
}

func exampleKey(v reflect.Value) string {
	if v.Kind() != reflect.Struct {
		return ""
	}
	keys, _ := keysOf(v.Type())
	return ", such as {" + keys[0] + ": …}"
}

// canonical spells a key or enum value as drover does.
func canonical(word string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
