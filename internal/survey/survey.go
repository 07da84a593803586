// Package survey gathers, without a model, what an agent must know to satisfy those who will judge its work.
package survey

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// Bounds on what is gathered of each kind. An agent can read the rest in its workspace.
const (
	maxFiles     = 30
	maxFileBytes = 256 << 10
	maxListBytes = 8 << 10
)

var (
	instructions  = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}
	ciDefinitions = []string{
		"{.github,.gitea,.forgejo}/workflows/*.{yml,yaml}", ".woodpecker.{yml,yaml}", ".woodpecker/*.{yml,yaml}",
		".{drone,travis,gitlab-ci,cirrus}.yml", ".circleci/config.yml", ".buildkite/*.{yml,yaml}", "azure-pipelines.yml", "Jenkinsfile",
	}
	linterConfigs = []string{
		".editorconfig", ".pre-commit-config.yaml", ".golangci.{yml,yaml,toml,json}", "staticcheck.conf",
		".eslintrc*", "eslint.config.*", ".prettierrc*", "prettier.config.*", "biome.{json,jsonc}", "tsconfig.json", ".stylelintrc*",
		"{.,}ruff.toml", ".flake8", "{.,}pylintrc", "mypy.ini", "pyproject.toml", "setup.cfg",
		"{.,}rustfmt.toml", "{.,}clippy.toml", ".rubocop.yml", ".clang-{format,tidy}", ".shellcheckrc", ".markdownlint*", ".yamllint*",
	}
)

// Document is a named text for prompts, as it is stored.
type Document struct {
	Kind prompt.DocumentKind `json:"kind"`
	Name string              `json:"name"`
	Text string              `json:"text"`
}

// Tree is a commit or tree whose files can be looked up.
type Tree struct {
	clone   *site.Clone
	hash    git.Hash
	entries []git.Entry
}

// ReadTree lists a tree.
func ReadTree(ctx context.Context, clone *site.Clone, hash git.Hash) (*Tree, error) {
	entries, err := clone.ListFiles(ctx, hash)
	return &Tree{clone: clone, hash: hash, entries: entries}, err
}

// match lists the files that the globs, paths or folders name.
func (t *Tree) match(globs []string) []string {
	var paths []string
	for _, entry := range t.entries {
		matches := func(glob string) bool {
			return strings.HasPrefix(entry.Path+"/", strings.TrimSuffix(glob, "/")+"/") || doublestar.MatchUnvalidated(glob, entry.Path)
		}
		if entry.Mode.Regular() && slices.ContainsFunc(globs, matches) {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// HasCI reports whether the tree holds the definition of any CI.
func (t *Tree) HasCI() bool { return len(t.match(ciDefinitions)) > 0 }

// read adds the text files that match, but none that is already there under another name or kind.
func (t *Tree) read(ctx context.Context, documents []Document, kind prompt.DocumentKind, globs []string) ([]Document, error) {
	names := t.match(globs)
	shown := min(len(names), maxFiles)
	for _, name := range names[:shown] {
		file, err := t.clone.ReadFile(ctx, t.hash, name, maxFileBytes)
		if err != nil {
			return nil, err
		}
		text := string(file.Content)
		if file.Truncated() {
			text += fmt.Sprintf("\n[cut after %d bytes; the whole file is in the workspace]", maxFileBytes)
		}
		known := slices.ContainsFunc(documents, func(d Document) bool { return d.Text == text })
		if !known && !bytes.ContainsRune(file.Content, 0) {
			documents = append(documents, Document{Kind: kind, Name: name, Text: text})
		}
	}
	if rest := names[shown:]; len(rest) > 0 {
		documents = append(documents, Document{
			Kind: kind, Name: fmt.Sprintf("%s and all after it", rest[0]),
			Text: pipeline.Clip("These were left out. Read them in the workspace:\n"+strings.Join(rest, "\n"), maxListBytes),
		})
	}
	return documents, nil
}

// Specs gathers the repository's instructions, the gates' specs, the CI definitions and the linters' configs.
func (t *Tree) Specs(ctx context.Context) ([]Document, error) {
	var gateSpecs []string
	linters := slices.Clone(linterConfigs)
	for _, gate := range t.clone.Project.Gates {
		gateSpecs = append(gateSpecs, gate.Spec...)
		for _, name := range linterConfigs {
			linters = append(linters, path.Join(gate.Dir, name))
		}
	}
	var documents []Document
	for _, group := range []struct {
		kind  prompt.DocumentKind
		globs []string
	}{
		{prompt.Instructions, instructions}, {prompt.GateSpec, gateSpecs},
		{prompt.CIDefinition, ciDefinitions}, {prompt.LinterConfig, slices.Compact(slices.Sorted(slices.Values(linters)))},
	} {
		var err error
		if documents, err = t.read(ctx, documents, group.kind, group.globs); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// Mentioned lists the files that a text names, and the new ones that it names in folders of the tree.
func (t *Tree) Mentioned(text string) []string {
	const most = 50
	known := map[string]bool{}
	for _, entry := range t.entries {
		known[entry.Path], known[path.Dir(entry.Path)+"/"] = true, true
	}
	var names []string
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("`'\"(),:;", r) }) {
		name := strings.TrimPrefix(strings.TrimRight(word, "./"), "./")
		inFolder := strings.Contains(name, "/") && (known[name+"/"] || known[path.Dir(name)+"/"])
		if (known[name] || inFolder) && len(names) < most && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// InputName is the one spelling of a file, folder or gate that an architect asked for.
func InputName(asked string) string {
	name := strings.TrimPrefix(strings.TrimSpace(asked), "/workspace/")
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "gate:"), "./"), "/")
}

// Input fetches a named file, glob or folder, or a gate's specs and whole log. It is empty if there is no such thing.
func (t *Tree) Input(ctx context.Context, name string, gateLog func(gate string) (string, error)) ([]Document, error) {
	gates := t.clone.Project.Gates
	i := slices.IndexFunc(gates, func(gate config.Gate) bool { return strings.EqualFold(gate.Name, name) })
	if i < 0 {
		return t.read(ctx, nil, prompt.Input, []string{name})
	}
	log, err := gateLog(gates[i].Name)
	if err != nil {
		return nil, err
	}
	gate := Document{Kind: prompt.Input, Name: "gate " + gates[i].Name, Text: cmp.Or(log, "This gate has not run yet.")}
	return t.read(ctx, []Document{gate}, prompt.Input, gates[i].Spec)
}
