package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent/prompt"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// maxPrior is how many earlier pull requests, and how many earlier runs, are worth reading.
const maxPrior = 3

// PriorArt tells how earlier tries at the issue went: its unmerged pull requests, and drover's own runs.
func PriorArt(ctx context.Context, clone *site.Clone, issue pipeline.IssueID, base git.Hash) ([]Document, error) {
	pulls, err := earlierPullRequests(ctx, clone, issue, base)
	if err != nil {
		return nil, fmt.Errorf("reading earlier pull requests: %w", err)
	}
	runs, err := earlierRuns(ctx, clone.Project.Site, issue, pulls)
	return append(pulls, runs...), err
}

func earlierRuns(ctx context.Context, s *site.Site, issue pipeline.IssueID, pulls []Document) ([]Document, error) {
	records, err := s.Records(ctx, site.IssueFolder(site.RecordsFolder, issue))
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r site.Record) bool { return r.Status.Change == nil })
	var documents []Document
	for _, record := range records[max(0, len(records)-maxPrior):] {
		status := record.Status
		diff, err := s.ReadText(ctx, status.Change.Diff)
		if err != nil {
			return nil, err
		}
		diff = clipDiff(diff)
		if i := slices.IndexFunc(pulls, func(pull Document) bool { return diff != "" && strings.HasSuffix(pull.Text, diff) }); i >= 0 {
			diff = "Its diff is that of " + pulls[i].Name + "."
		}
		name := "drover's run of " + status.Started.UTC().Format(time.DateTime)
		documents = append(documents, Document{Kind: prompt.PriorArt, Name: name, Text: accountOf(status) + "\n" + diff})
	}
	return documents, nil
}

func accountOf(run pipeline.Status) string {
	var text strings.Builder
	fmt.Fprintf(&text, "It ended as %s after %s: %s\n", run.State, pipeline.Count(run.Round, "round"), run.Reason)
	for _, diagnosis := range run.Diagnoses {
		fmt.Fprintf(&text, "\nIt was stuck (%s), and the architect said: %s\n", diagnosis.Stuck, diagnosis.Text)
	}
	for _, finding := range run.Findings {
		if finding.State != pipeline.Closed {
			fmt.Fprintf(&text, "\nStill open, from %s: %s\n", finding.Source, prompt.Visible(finding.Text))
		}
	}
	return text.String()
}

func clipDiff(diff string) string {
	if len(diff) <= maxFileBytes {
		return diff
	}
	return fmt.Sprintf("%s\n[the diff is cut after %d bytes]", pipeline.Clip(diff, maxFileBytes), maxFileBytes)
}
