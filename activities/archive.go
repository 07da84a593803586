package activities

import (
	"context"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/site"
)

// ArchiveInput is the input of Archive.
type ArchiveInput struct {
	Job
	Record site.Record `json:"record"`
}

// NewArchiveInput takes the input from a state.
func NewArchiveInput(job Job, s *pipeline.State) ArchiveInput {
	return ArchiveInput{Job: job, Record: site.Record{Summary: s.Summary(), Status: s.Status()}}
}

// archive keeps a run's outcome beyond Temporal's retention, for reports and for later runs of the issue.
func (t *task) archive(ctx context.Context, in ArchiveInput) (struct{}, error) {
	return struct{}{}, artifact.PutJSON(ctx, t.site.Store, site.RecordKey(t.Issue, t.Run), in.Record)
}
