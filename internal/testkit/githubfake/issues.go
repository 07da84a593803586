package githubfake

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/drover/drover/internal/forge"
)

// item is an issue or a pull request.
type item struct {
	repo                *Repo
	id                  int64
	number              int
	title, body, author string
	closed, deleted     bool
	movedTo             *item
	created, updated    time.Time
	// touched orders updates within one second.
	touched   int64
	labels    forge.Labels
	events    []eventJSON
	revisions []revision
	comments  []*gh.IssueComment
	blockers  []*item
	pull      *pull
}

type labelJSON struct {
	Name string `json:"name"`
}

type eventJSON struct {
	ID      int64      `json:"id"`
	Event   string     `json:"event"`
	Actor   account    `json:"actor"`
	Label   *labelJSON `json:"label,omitempty"`
	Created time.Time  `json:"created_at"`
}

// commonJSON is what an issue and a pull request share.
type commonJSON struct {
	ID      int64       `json:"id"`
	NodeID  string      `json:"node_id"`
	Number  int         `json:"number"`
	Title   string      `json:"title"`
	Body    *string     `json:"body"`
	State   string      `json:"state"`
	User    account     `json:"user"`
	Labels  []labelJSON `json:"labels"`
	Updated time.Time   `json:"updated_at"`
	WebURL  string      `json:"html_url"`
}

type issueJSON struct {
	commonJSON
	Comments      int       `json:"comments"`
	RepositoryURL string    `json:"repository_url"`
	Pull          *struct{} `json:"pull_request,omitempty"`
}

func (r *Repo) item(number int) *item {
	if number < 1 || number > len(r.items) {
		return nil
	}
	return r.items[number-1]
}

func (r *Repo) addItem(author, title, body string) *item {
	it := &item{repo: r, id: r.server.nextID(), number: len(r.items) + 1, title: title, body: body, author: author, created: now()}
	it.touch()
	r.items = append(r.items, it)
	return it
}

// DeleteIssue deletes an issue, which then answers 410.
func (r *Repo) DeleteIssue(number int) {
	defer r.server.lock()()
	r.item(number).deleted = true
}

// SetBody gives an issue a body of any length, as Gitea allows and GitHub does not.
func (r *Repo) SetBody(number int, body string) {
	defer r.server.lock()()
	r.item(number).body = body
}

// TransferIssue moves an issue to another repository. Its old address redirects.
func (r *Repo) TransferIssue(number int, to *Repo) {
	defer r.server.lock()()
	it := r.item(number)
	it.movedTo = to.addItem(it.author, it.title, it.body)
}

func (it *item) touch() { it.updated, it.touched = now(), it.repo.server.nextID() }

func (it *item) record(kind, actor string, label *labelJSON) {
	it.touch()
	it.events = append(it.events, eventJSON{it.touched, kind, account{actor}, label, it.updated})
}

func (it *item) state() string {
	if it.closed {
		return "closed"
	}
	return "open"
}

func (it *item) inState(wanted string) bool {
	return wanted == "all" || cmp.Or(wanted, "open") == it.state()
}

func (it *item) common(kind string) commonJSON {
	common := commonJSON{ID: it.id, NodeID: fmt.Sprint("node-", it.id), Number: it.number, Title: it.title, State: it.state(),
		User: account{it.author}, Labels: []labelJSON{}, Updated: it.updated,
		WebURL: fmt.Sprintf("%s/%s/%d", it.repo.json().WebURL, kind, it.number)}
	if it.body != "" {
		common.Body = &it.body
	}
	for _, name := range it.labels {
		common.Labels = append(common.Labels, labelJSON{name})
	}
	return common
}

func (it *item) json() issueJSON {
	issue := issueJSON{it.common("issues"), len(it.comments), it.repo.server.APIURL + "/repos/" + it.repo.name, nil}
	if it.pull != nil {
		issue.Pull = &struct{}{}
	}
	return issue
}

func (c *call) pageOfIssues(items []*item) reply {
	var issues []issueJSON
	for _, it := range items {
		issues = append(issues, it.json())
	}
	return paged(c, issues)
}

func (c *call) listIssues() reply {
	labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
	items := slices.DeleteFunc(slices.Clone(c.repo.items), func(it *item) bool {
		return it.deleted || it.movedTo != nil || !it.inState(c.query("state")) ||
			slices.ContainsFunc(labels, func(label string) bool { return !it.labels.Has(label) })
	})
	if c.query("sort") == "updated" {
		slices.SortFunc(items, func(a, b *item) int { return cmp.Compare(a.touched, b.touched) })
	}
	if c.query("direction") != "asc" {
		slices.Reverse(items)
	}
	return c.pageOfIssues(items)
}

func (c *call) createIssue() reply {
	in := input[struct{ Title, Body string }](c)
	return created(c.repo.addItem(c.user.Login, in.Title, in.Body).json())
}

func (c *call) getIssue() reply { return ok(c.item.json()) }

func (c *call) editIssue() reply {
	if c.user.Role == Read && c.user.Login != c.item.author {
		return forbidden
	}
	it, in := c.item, input[struct{ Title, Body, State *string }](c)
	if in.Title != nil && *in.Title != it.title {
		it.title = *in.Title
		it.record("renamed", c.user.Login, nil)
	}
	if in.Body != nil && *in.Body != it.body {
		if it.revisions == nil {
			it.revisions = []revision{{it.created, account{it.author}}}
		}
		it.body, it.revisions = *in.Body, slices.Insert(it.revisions, 0, revision{now(), account{c.user.Login}})
	}
	if in.State != nil {
		it.closed = *in.State == "closed"
	}
	it.touch()
	return ok(it.json())
}

func (c *call) listEvents() reply { return paged(c, c.item.events) }

// listMentions is the timeline, with only the cross-references from this repository.
func (c *call) listMentions() reply {
	type source struct {
		Issue issueJSON `json:"issue"`
	}
	type entry struct {
		Event  string `json:"event"`
		Source source `json:"source"`
	}
	var entries []entry
	mention := regexp.MustCompile(fmt.Sprintf(`\B#%d\b`, c.item.number))
	for _, it := range c.repo.items {
		if mention.MatchString(it.title + "\n" + it.body) {
			entries = append(entries, entry{"cross-referenced", source{it.json()}})
		}
	}
	return paged(c, entries)
}

func (c *call) addLabels() reply {
	for _, name := range input[struct{ Labels []string }](c).Labels {
		if !c.item.labels.Has(name) {
			c.item.labels = append(c.item.labels, name)
			c.item.record("labeled", c.user.Login, &labelJSON{name})
		}
	}
	return ok(c.item.json().Labels)
}

func (c *call) removeLabel() reply {
	name := c.req.PathValue("name")
	if !c.item.labels.Has(name) {
		return problem(http.StatusNotFound, "Label does not exist")
	}
	c.item.labels = slices.DeleteFunc(c.item.labels, func(label string) bool { return strings.EqualFold(label, name) })
	c.item.record("unlabeled", c.user.Login, &labelJSON{name})
	return ok(c.item.json().Labels)
}

func (c *call) listBlockers() reply { return c.pageOfIssues(c.item.blockers) }

func (c *call) addBlocker() reply {
	blocker := c.itemByID(input[struct {
		ID int64 `json:"issue_id"`
	}](c).ID)
	if blocker == nil {
		return notFound
	}
	c.item.blockers = append(c.item.blockers, blocker)
	return created(c.item.json())
}

func (s *Server) itemByID(id int64) *item {
	for _, repo := range s.repos {
		for _, it := range repo.items {
			if it.id == id {
				return it
			}
		}
	}
	return nil
}
