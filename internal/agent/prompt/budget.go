package prompt

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// priorities lists the kinds of quoted text in the order that they get room.
// The first group is never cut.
var priorities = [][]string{
	{"issue"},
	{"note", "guidance", "notice", "comment", "plan", "finding", "answer", "false claim", "test checks", "stuck"},
	{string(Instructions), string(Input), "evidence"},
	{"detail", "diff", "diff since your last review"},
	{string(GateSpec), "tip", "account"},
	{string(Context), string(CIDefinition), string(LinterConfig), "log on the base"},
	{string(PriorArt), "diff of the round"},
}

// shortText is the length up to which a cut would save less than saying so costs.
const shortText = 300

// quote is a text that drover didn't write, and the room that it has in a prompt.
type quote struct {
	kind, name, text string
	file             string
	priority         int
	room             int
}

func (q *quote) isCut() bool { return q.room < len(q.text) }

// page is one prompt in the making.
type page struct {
	tag, dir string
	quotes   []*quote
}

var unsafeInFileName = regexp.MustCompile(`[^\w.]+`)

// quote notes a text and returns a slot for it, which fill replaces.
func (p *page) quote(kind, name, text string) (string, error) {
	priority := slices.IndexFunc(priorities, func(kinds []string) bool { return slices.Contains(kinds, kind) })
	if priority < 0 {
		return "", fmt.Errorf("no priority for a text of kind %q", kind)
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
	q := &quote{kind: kind, name: name, text: text, priority: priority}
	if priority == 0 || len(text) <= shortText {
		q.room = len(text)
	}
	slug := strings.Trim(unsafeInFileName.ReplaceAllString(kind+" "+name, "-"), "-")
	digest := sha256.Sum256([]byte(text))
	q.file = fmt.Sprintf("%.80s-%x.txt", slug, digest[:4])
	p.quotes = append(p.quotes, q)
	return p.slot(len(p.quotes) - 1), nil
}

func (p *page) slot(i int) string { return "{" + p.tag + ":" + strconv.Itoa(i) + "}" }

// share hands out room by priority. At first no group takes more than two
// thirds of what is left, so that one huge diff can't crowd out all below it.
func (p *page) share(room int) {
	for _, thirds := range []int{2, 3} {
		for priority := range priorities {
			room -= p.shareEvenly(priority, max(room, 0)*thirds/3)
		}
	}
}

// shareEvenly splits room within a group, shortest need first, and returns what was taken.
func (p *page) shareEvenly(priority, room int) (taken int) {
	need := func(q *quote) int { return len(q.text) - q.room }
	group := slices.DeleteFunc(slices.Clone(p.quotes), func(q *quote) bool { return q.priority != priority })
	slices.SortStableFunc(group, func(a, b *quote) int { return need(a) - need(b) })
	for i, q := range group {
		grant := min(need(q), (room-taken)/(len(group)-i))
		q.room += grant
		taken += grant
	}
	return taken
}

// fill puts each quote, cut to its room, in its slot.
func (p *page) fill(frame string) string {
	var pairs []string
	for i, q := range p.quotes {
		pairs = append(pairs, p.slot(i), p.block(q))
	}
	return strings.NewReplacer(pairs...).Replace(frame)
}

func (p *page) block(q *quote) string {
	open := fmt.Sprintf("<%s kind=%q", p.tag, q.kind)
	if q.name != "" {
		open += fmt.Sprintf(" name=%.200q", q.name)
	}
	if !q.isCut() {
		return fmt.Sprintf("%s>\n%s\n</%s>", open, strings.TrimSuffix(q.text, "\n"), p.tag)
	}
	// Both ends are kept: a log fails at its end, and most else begins with what matters.
	head, tail := q.text[:q.room/2], q.text[len(q.text)-(q.room-q.room/2):]
	return fmt.Sprintf("%s>\n%s\n[… cut …]\n%s\n</%s>\nThat was cut to fit. All %d bytes are in %s",
		open, strings.ToValidUTF8(head, ""), strings.ToValidUTF8(tail, ""), p.tag, len(q.text), path.Join(p.dir, q.file))
}
