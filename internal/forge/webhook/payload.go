package webhook

import (
	"cmp"
	"encoding/json"
	"slices"
)

// payload holds the few fields, of any event on either forge, that say where to look.
type payload struct {
	Repository struct {
		FullName string `json:"full_name"`
	}
	Sender      struct{ Login string }
	Issue       numbered
	PullRequest struct {
		numbered
		Head struct{ SHA string }
	} `json:"pull_request"`
	BlockedIssue numbered `json:"blocked_issue"`

	CheckRun    run `json:"check_run"`
	CheckSuite  run `json:"check_suite"`
	WorkflowRun run `json:"workflow_run"`
	WorkflowJob run `json:"workflow_job"`

	// A status has SHA; a push has After.
	SHA, After string
}

type numbered struct{ Number int }

type run struct {
	SHA   string     `json:"head_sha"`
	Pulls []numbered `json:"pull_requests"`
}

func parse(document []byte) (Nudge, error) {
	var p payload
	if err := json.Unmarshal(document, &p); err != nil {
		return Nudge{}, err
	}
	nudge := Nudge{Repo: p.Repository.FullName, SHA: cmp.Or(p.PullRequest.Head.SHA, p.SHA, p.After)}
	if p.Issue.Number > 0 || p.PullRequest.Number > 0 || p.After != "" {
		nudge.Editor = p.Sender.Login
	}
	mentioned := []numbered{p.Issue, p.PullRequest.numbered, p.BlockedIssue}
	for _, run := range []run{p.CheckRun, p.CheckSuite, p.WorkflowRun, p.WorkflowJob} {
		nudge.SHA = cmp.Or(nudge.SHA, run.SHA)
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
