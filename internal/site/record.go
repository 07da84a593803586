package site

import (
	"context"
	"slices"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/pipeline"
)

// Record is what is kept of a run that has ended, beyond Temporal's retention.
type Record struct {
	Summary pipeline.Summary `json:"summary"`
	Status  pipeline.Status  `json:"status"`
}

// RecordKey is where a run's record is kept.
func RecordKey(issue pipeline.IssueID, run string) artifact.Key {
	return IssueFolder(RecordsFolder, issue).Join(run + ".json")
}

// Records reads the records under a folder, oldest first.
func (s *Site) Records(ctx context.Context, folder artifact.Key) ([]Record, error) {
	infos, err := s.Store.List(ctx, folder+"/")
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(infos))
	for i, info := range infos {
		if records[i], err = artifact.GetJSON[Record](ctx, s.Store, info.Key); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Summary.Started.Compare(b.Summary.Started) })
	return records, nil
}
