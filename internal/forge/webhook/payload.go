package webhook

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// payload holds the few fields, of any event on either forge, that say where to look.
type payload struct {
	Repository struct {
		FullName string `json:"full_name"`
	}
	Issue       numbered
	PullRequest struct {
		numbered
		Head struct{ Ref, SHA string }
	} `json:"pull_request"`
	BlockedIssue numbered `json:"blocked_issue"`

	CheckRun    run `json:"check_run"`
	CheckSuite  run `json:"check_suite"`
	WorkflowRun run `json:"workflow_run"`
	WorkflowJob run `json:"workflow_job"`

	// A status has SHA; a push has Ref and After.
	SHA, Ref, After string
}

type numbered struct{ Number int }

type run struct {
	SHA    string     `json:"head_sha"`
	Branch string     `json:"head_branch"`
	Pulls  []numbered `json:"pull_requests"`
}

func parse(document []byte) (Nudge, error) {
	var p payload
	if err := json.Unmarshal(document, &p); err != nil {
		return Nudge{}, err
	}
	nudge := Nudge{
		Repo:   p.Repository.FullName,
		Branch: p.PullRequest.Head.Ref,
		SHA:    cmp.Or(p.PullRequest.Head.SHA, p.SHA, p.After),
	}
	if branch, isBranch := strings.CutPrefix(p.Ref, "refs/heads/"); isBranch {
		nudge.Branch = branch
	}
	mentioned := []numbered{p.Issue, p.PullRequest.numbered, p.BlockedIssue}
	for _, run := range []run{p.CheckRun, p.CheckSuite, p.WorkflowRun, p.WorkflowJob} {
		nudge.Branch, nudge.SHA = cmp.Or(nudge.Branch, run.Branch), cmp.Or(nudge.SHA, run.SHA)
		mentioned = append(mentioned, run.Pulls...)
	}
	for _, item := range mentioned {
		if item.Number > 0 {
			nudge.Numbers = append(nudge.Numbers, item.Number)
		}
	}
	slices.Sort(nudge.Numbers)
	nudge.Numbers = slices.Compact(nudge.Numbers)
	return nudge, nil
}
