package prompt

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/forge/syntax"
)

// DefaultBudget is a prompt's size in bytes: about a quarter of a
// 200,000-token context, which leaves the rest for the work.
const DefaultBudget = 160 << 10

//go:embed templates/*.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(new(page).funcs()).ParseFS(templateFiles, "templates/*.tmpl"))

// Prompt is a rendered Brief.
type Prompt struct {
	Full    string
	Resumed string // builder and applier only: for a conversation that has had a full prompt
	Files   []File // the whole of each text that was cut, to be written to Brief.FilesDir
}

// File is a text that didn't fit in a prompt. Its name is safe as a file name.
type File struct {
	Name string
	Text string
}

// Render writes the prompts for b.Role. The same Brief always gives the same text.
// An issue past the limits on Markdown is a Fatal *agent.Failure.
func Render(b Brief) (Prompt, error) {
	if err := syntax.CheckLimits(b.Issue.Body); err != nil {
		return Prompt{}, &agent.Failure{Class: agent.Fatal, Cause: "reading the issue: " + err.Error(), Cure: "edit the issue"}
	}
	v, err := newView(b)
	if err != nil {
		return Prompt{}, err
	}
	var p Prompt
	if p.Full, err = p.render(v); err != nil {
		return Prompt{}, err
	}
	if b.Role.Edits() {
		v.Resumed = true
		if p.Resumed, err = p.render(v); err != nil {
			return Prompt{}, err
		}
	}
	return p, nil
}

// render lays out drover's own words first, and gives the quoted texts the room that is left.
func (p *Prompt) render(v view) (string, error) {
	pg := &page{tag: v.Tag, dir: v.FilesDir}
	var frame strings.Builder
	tmpl := template.Must(templates.Clone()).Funcs(pg.funcs())
	if err := tmpl.ExecuteTemplate(&frame, string(v.Role)+".tmpl", v); err != nil {
		return "", fmt.Errorf("writing the %s's prompt: %w", v.Role, err)
	}
	tidy := strings.TrimSpace(blankLines.ReplaceAllString(frame.String(), "\n\n")) + "\n"
	pg.share(cmp.Or(v.Budget, DefaultBudget) - len(pg.fill(tidy)))
	for _, q := range pg.quotes {
		if !q.isCut() {
			continue
		}
		if file := (File{Name: q.file, Text: q.text}); !slices.Contains(p.Files, file) {
			p.Files = append(p.Files, file)
		}
	}
	return pg.fill(tidy), nil
}

// blankLines lets templates be laid out for reading, with no care for the gaps that they leave.
var blankLines = regexp.MustCompile(`\n{3,}`)

// view is a Brief as the templates see it.
type view struct {
	Brief
	Tag     string
	Resumed bool
}

func newView(b Brief) (view, error) {
	// The tag is a digest of all that it encloses, so no enclosed text can hold it.
	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(b); err != nil {
		return view{}, fmt.Errorf("writing the %s's prompt: %w", b.Role, err)
	}
	return view{Brief: b, Tag: "data-" + hex.EncodeToString(digest.Sum(nil)[:8])}, nil
}

// Docs returns the documents of one kind.
func (v view) Docs(kind DocumentKind) []Document {
	return slices.DeleteFunc(slices.Clone(v.Documents), func(d Document) bool { return d.Kind != kind })
}

// Self returns the reviewer that the prompt is for.
func (v view) Self() Reviewer {
	if i := slices.IndexFunc(v.Reviewers, func(r Reviewer) bool { return r.Name == v.Reviewer }); i >= 0 {
		return v.Reviewers[i]
	}
	return Reviewer{Name: v.Reviewer}
}

// Others returns the other reviewers.
func (v view) Others() []Reviewer {
	return slices.DeleteFunc(slices.Clone(v.Reviewers), func(r Reviewer) bool { return r.Name == v.Reviewer })
}

func (p *page) funcs() template.FuncMap {
	return template.FuncMap{
		"quote":   p.quote,
		"visible": Visible,
		"word":    word,
		"list":    list,
		"join":    strings.Join,
		"indent":  strings.NewReplacer("\n", "\n    ").Replace,
	}
}

var plainWord = regexp.MustCompile(`^[\w@#*./:+-]+$`)

// word makes a name or a path safe to stand in drover's own sentences.
func word(name string) string {
	if name = agent.Shorten(name, 200); plainWord.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}

func list(items []string) string {
	var text strings.Builder
	for i, item := range items {
		fmt.Fprintf(&text, "%d. %s\n", i+1, item)
	}
	return text.String()
}
