package setup

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Toolchain is how a project is likely to be set up and checked.
type Toolchain struct {
	Setup string `json:"setup"`
	Gates []Gate `json:"gates"`
	// Registries are presets for sandbox.allow_hosts.
	Registries []string `json:"allow_hosts"`
	// Image has the first language's tools.
	Image string `json:"image,omitempty"`
}

// Gate is a proposed gate.
type Gate struct {
	Name  string   `json:"name"`
	Run   string   `json:"run"`
	Tests []string `json:"tests,omitempty"`
	Spec  []string `json:"spec,omitempty"`
}

// project is the top folder of a checkout. Only what is tracked counts, since gates see nothing else.
type project struct {
	fs      fs.FS
	tracked []string
}

func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(p.tracked, name) })
}

func (p project) read(name string) string {
	if !p.has(name) {
		return ""
	}
	content, _ := fs.ReadFile(p.fs, name)
	content, _ = unicode.UTF8BOM.NewDecoder().Bytes(content)
	return string(content)
}

func detectToolchain(files fs.FS, tracked []string) Toolchain {
	p := project{files, tracked}
	all := Toolchain{Gates: []Gate{}, Registries: []string{}}
	var setups, tests []string
	for _, language := range []Toolchain{p.golang(), p.node(), p.python(), p.rust()} {
		if language.Setup != "" {
			setups = append(setups, language.Setup)
		}
		for _, gate := range language.Gates {
			tests = append(tests, gate.Tests...)
		}
		all.Gates, all.Registries = append(all.Gates, language.Gates...), append(all.Registries, language.Registries...)
		all.Image = cmp.Or(all.Image, language.Image)
	}
	all.Setup, all.Image = strings.Join(setups, " && "), cmp.Or(all.Image, "buildpack-deps:stable")
	if gates := p.make(tests); len(gates) > 0 {
		all.Gates = gates
	}
	return all
}

// make stands in for the languages' own commands if it runs the tests, since it is what the maintainers type.
func (p project) make(tests []string) []Gate {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		text := p.read(name)
		hasTarget := func(target string) bool {
			return regexp.MustCompile(`(?m)^([\w.-]+ +)*` + target + `( +[\w.-]+)* *::?([^=:]|$)`).MatchString(text)
		}
		targets := []string{"test", "check"}
		i := slices.IndexFunc(targets, hasTarget)
		if i < 0 {
			continue
		}
		gates := []Gate{{Name: targets[i], Run: "make " + targets[i], Tests: tests, Spec: []string{name}}}
		if hasTarget("lint") {
			gates = append(gates, Gate{Name: "lint", Run: "make lint", Spec: []string{name}})
		}
		return gates
	}
	return nil
}

func (p project) golang() Toolchain {
	if !p.has("go.mod") {
		return Toolchain{}
	}
	return Toolchain{Setup: "go mod download", Registries: []string{"go"}, Image: "golang:1", Gates: []Gate{
		{Name: "go-vet", Run: "go vet ./..."},
		{Name: "go-test", Run: "go test ./...", Tests: []string{"**/*_test.go"}},
	}}
}

func (p project) rust() Toolchain {
	if !p.has("Cargo.toml") {
		return Toolchain{}
	}
	return Toolchain{Setup: "cargo fetch", Registries: []string{"crates"}, Image: "rust:1", Gates: []Gate{
		{Name: "cargo-test", Run: "cargo test --workspace", Tests: []string{"**/tests/**/*.rs"}},
	}}
}

func (p project) node() Toolchain {
	var manifest struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(p.read("package.json")), &manifest) != nil {
		return Toolchain{}
	}
	manager, t := "npm", Toolchain{Setup: "npm install --no-package-lock", Registries: []string{"npm"}, Image: "node:lts"}
	switch {
	case p.has("pnpm-lock.yaml"):
		manager, t.Setup = "pnpm", "pnpm install --frozen-lockfile"
	case p.has("yarn.lock") && p.has(".yarnrc.yml"):
		manager, t.Setup = "yarn", "yarn install --immutable"
	case p.has("yarn.lock"):
		manager, t.Setup = "yarn", "yarn install --frozen-lockfile"
	case p.has("package-lock.json", "npm-shrinkwrap.json"):
		t.Setup = "npm ci"
	}
	for _, script := range []string{"lint", "typecheck", "test"} {
		// `npm init` writes a test script that only fails.
		if run := manifest.Scripts[script]; run == "" || strings.Contains(run, "no test specified") {
			continue
		}
		gate := Gate{Name: manager + "-" + script, Run: manager + " run " + script}
		if script == "test" {
			gate.Tests = []string{"**/*.{test,spec}.*", "**/{test,__tests__}/**"}
		}
		t.Gates = append(t.Gates, gate)
	}
	return t
}

var (
	pythonPackage = regexp.MustCompile(`(?m)^\[(project|build-system)\]`)
	// pythonExtra finds the extra for tests, on a line before the next table begins.
	pythonExtra = regexp.MustCompile(`(?m)^\[project\.optional-dependencies\].*\n(?:(?:[^\[\n].*)?\n)*?(tests?|dev) *=`)
)

func (p project) python() Toolchain {
	if !p.has("pyproject.toml", "setup.py", "requirements.txt") {
		return Toolchain{}
	}
	manifest := p.read("pyproject.toml")
	gate := Gate{Name: "pytest", Tests: []string{"**/test_*.py", "**/*_test.py"}}
	t := Toolchain{Registries: []string{"pypi"}, Image: "python:3"}
	switch {
	case p.has("uv.lock"):
		t.Setup, gate.Run = "uv sync --frozen --all-extras", "uv run --frozen --with pytest pytest"
	case p.has("poetry.lock"):
		t.Setup, gate.Run = "poetry install", "poetry run pytest"
	default:
		t.Setup, gate.Run = "python3 -m venv .venv && .venv/bin/pip install pytest", ".venv/bin/python -m pytest"
		for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
			if p.has(name) {
				t.Setup += " -r " + name
			}
		}
		if extra := pythonExtra.FindStringSubmatch(manifest); extra != nil {
			t.Setup += " -e '.[" + extra[1] + "]'"
		} else if p.has("setup.py") || pythonPackage.MatchString(manifest) {
			t.Setup += " -e ."
		}
	}
	t.Gates = []Gate{gate}
	return t
}
