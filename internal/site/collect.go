package site

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/drover/drover/internal/pipeline"
)

// OpenSince reports whether a run of an issue is open, or has been since a given time.
type OpenSince func(context.Context, pipeline.IssueID, time.Time) (bool, error)

// Collect deletes the runs' artifacts and the remembered gate results from before a given time. An issue that has been
// open since then keeps all of its own, however old, since it may have waited for a person all along.
func (s *Site) Collect(ctx context.Context, before time.Time, openSince OpenSince) error {
	repos, err := s.Store.Folders(ctx, RunsFolder)
	for _, repo := range repos {
		err = errors.Join(err, s.collectRuns(ctx, repo, before, openSince))
	}
	gated, listErr := s.Store.Folders(ctx, GatesFolder)
	for _, repo := range gated {
		err = errors.Join(err, s.Store.Prune(ctx, GatesFolder.Join(repo)+"/", before))
	}
	return errors.Join(err, listErr)
}

func (s *Site) collectRuns(ctx context.Context, repoFolder string, before time.Time, openSince OpenSince) error {
	numbers, err := s.Store.Folders(ctx, RunsFolder.Join(repoFolder))
	if err != nil {
		return err
	}
	for _, numberFolder := range numbers {
		repo, repoErr := url.PathUnescape(repoFolder)
		number, numberErr := strconv.Atoi(numberFolder)
		if repoErr != nil || numberErr != nil {
			continue // drover did not put it there
		}
		issue := pipeline.IssueID{Repo: repo, Number: number}
		needed, err := openSince(ctx, issue, before)
		if err == nil && !needed {
			err = s.Store.Prune(ctx, IssueFolder(RunsFolder, issue)+"/", before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
