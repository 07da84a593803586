package githubfake

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type revision struct {
	EditedAt time.Time `json:"editedAt"`
	Editor   account   `json:"editor"`
}

type graphQLVariables struct {
	Owner, Repo, Branch, ID, Head string
	Number                        int
}

type graphQLError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// under wraps a value in objects, outermost field first.
func under[T any](value T, fields ...string) json.RawMessage {
	wrapped := json.RawMessage(reply{body: value}.encode())
	for _, field := range slices.Backward(fields) {
		wrapped = reply{body: map[string]json.RawMessage{field: wrapped}}.encode()
	}
	return wrapped
}

var operationName = regexp.MustCompile(`^\w+ (\w+)`)

// serveGraphQL knows drover's operations by name. It doesn't parse them.
func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query     string
		Variables graphQLVariables
	}
	err := json.NewDecoder(r.Body).Decode(&request)
	name := operationName.FindStringSubmatch(request.Query)
	user, known := s.authenticate(r)
	defer s.lock()()
	switch {
	case !known:
		badCredentials.write(w)
	case err != nil || name == nil:
		problem(http.StatusBadRequest, "Problems parsing JSON").write(w)
	default:
		ok(s.operate(name[1], user, request.Variables)).write(w)
	}
}

func (s *Server) operate(name string, user User, with graphQLVariables) json.RawMessage {
	fail := func(kind, text string) json.RawMessage { return under([]graphQLError{{kind, text}}, "errors") }
	id, _ := strconv.ParseInt(strings.TrimPrefix(with.ID, "node-"), 10, 64)
	it, repo := s.itemByID(id), s.repos[strings.ToLower(with.Owner+"/"+with.Repo)]
	if repo != nil {
		it = repo.item(with.Number)
	}
	switch {
	case name == "Viewer":
		return under(user.Login, "data", "viewer", "login")
	case name == "Classic" && repo != nil:
		return under(classicFields(repo.protection[with.Branch]), "data", "repository")
	case it == nil, it.pull == nil && name != "Edits":
		return fail("NOT_FOUND", "Could not resolve to a node")
	case name == "Edits":
		return under(map[string]json.RawMessage{"createdAt": under(it.created), "userContentEdits": under(it.revisions, "nodes")},
			"data", "repository", "issue")
	case name == "Queued":
		state := strings.ToUpper(it.state())
		if it.pull.mergedAt != nil {
			state = "MERGED"
		}
		return under(map[string]json.RawMessage{"isInMergeQueue": under(it.pull.queued), "state": under(state)},
			"data", "repository", "pullRequest")
	case name == "Ready":
		it.pull.draft = false
		it.touch()
		return under(struct{}{}, "data", "markPullRequestReadyForReview")
	case name == "Dequeue":
		if !it.pull.queued {
			return fail("UNPROCESSABLE", "The pull request is not in the queue")
		}
		it.pull.queued = false
		it.touch()
		return under(struct{}{}, "data", "dequeuePullRequest")
	case name == "Enqueue":
		if reason := it.enqueue(with.Head); reason != "" {
			return fail("UNPROCESSABLE", reason)
		}
		return under(struct{}{}, "data", "enqueuePullRequest")
	}
	s.t.Errorf("the GitHub fake has no GraphQL operation %s", name)
	return fail("", "unknown operation")
}

func classicFields(rules Protection) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{"mergeQueue": nil, "ref": under(struct {
		Approvals  int  `json:"requiredApprovingReviewCount"`
		CodeOwners bool `json:"requiresCodeOwnerReviews"`
	}{rules.RequiredApprovals, rules.CodeOwners}, "refUpdateRule")}
	if rules.MergeQueue {
		fields["mergeQueue"] = under("queue", "id")
	}
	return fields
}
