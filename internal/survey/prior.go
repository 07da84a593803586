package survey

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// maxPrior is how many earlier pull requests, and how many earlier runs, are worth reading.
const maxPrior = 3

// PriorArt tells how earlier tries at the issue went: its unmerged pull requests, and drover's own runs.
func PriorArt(ctx context.Context, clone *site.Clone, issue pipeline.IssueID, base git.Hash) ([]Document, error) {
	pulls, err := earlierPullRequests(ctx, clone, issue, base)
	if err != nil {
		return nil, err
	}
	runs, err := earlierRuns(ctx, clone.Project.Site, issue)
	return append(pulls, runs...), err
}

func earlierPullRequests(ctx context.Context, clone *site.Clone, issue pipeline.IssueID, base git.Hash) ([]Document, error) {
	api, err := clone.Project.API()
	if err != nil {
		return nil, err
	}
	var unmerged []forge.PullRequest
	for n := 1; n <= pipeline.MaxBranches; n++ {
		pulls, err := api.PullRequestsFor(ctx, pipeline.BranchName(issue.Number, n))
		if err != nil {
			return nil, err
		}
		if len(pulls) == 0 {
			break
		}
		for _, pull := range pulls {
			if !pull.Merged && !pull.Open {
				unmerged = append(unmerged, pull)
			}
		}
	}
	var documents []Document
	trust := observe.NewTrust(clone.Project, api)
	for _, pull := range unmerged[max(0, len(unmerged)-maxPrior):] {
		comments, err := api.Comments(ctx, pull.Number)
		if err != nil {
			return nil, err
		}
		remarks, err := trust.Remarks(ctx, comments)
		if err != nil {
			return nil, err
		}
		var text strings.Builder
		text.WriteString("It was closed without merging.\n")
		for _, remark := range remarks {
			fmt.Fprintf(&text, "\n%s wrote:\n%s\n", remark.By, prompt.Visible(remark.Text))
		}
		diff, err := pullDiff(ctx, clone, pull, base)
		if err != nil {
			return nil, err
		}
		documents = append(documents, Document{Kind: prompt.PriorArt, Name: fmt.Sprintf("pull request %d", pull.Number), Text: text.String() + "\n" + diff})
	}
	return documents, nil
}

func pullDiff(ctx context.Context, clone *site.Clone, pull forge.PullRequest, base git.Hash) (string, error) {
	head, err := clone.Mirror.FetchRef(ctx, fmt.Sprintf("refs/pull/%d/head", pull.Number))
	if errors.Is(err, git.ErrNoBranch) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	fork, err := clone.MergeBase(ctx, base, head)
	if err != nil {
		return "", err
	}
	diff, err := clone.DiffText(ctx, fork, head)
	return pipeline.Clip(diff, maxFileBytes), err
}

func earlierRuns(ctx context.Context, s *site.Site, issue pipeline.IssueID) ([]Document, error) {
	records, err := s.Records(ctx, site.IssueFolder(site.RecordsFolder, issue))
	if err != nil {
		return nil, err
	}
	var documents []Document
	for _, record := range records[max(0, len(records)-maxPrior):] {
		status := record.Status
		if status.Change == nil {
			continue
		}
		var text strings.Builder
		fmt.Fprintf(&text, "It ended as %s after %s: %s\n", status.State, pipeline.Count(status.Round, "round"), status.Reason)
		for _, finding := range status.Findings {
			if finding.State != pipeline.Closed {
				fmt.Fprintf(&text, "\nStill open, from %s: %s\n", finding.Source, finding.Text)
			}
		}
		diff, err := s.ReadText(ctx, status.Change.Diff)
		if err != nil {
			return nil, err
		}
		name := "drover's run of " + status.Started.UTC().Format("2006-01-02 15:04")
		documents = append(documents, Document{Kind: prompt.PriorArt, Name: name, Text: text.String() + "\n" + pipeline.Clip(diff, maxFileBytes)})
	}
	return documents, nil
}
