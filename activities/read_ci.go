package activities

import (
	"context"
	"errors"
	"slices"

	"github.com/drover/drover/internal/cilog"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/observe"
	"github.com/drover/drover/internal/pipeline"
)

// CIInput is the input of ReadCI.
type CIInput struct {
	Job
	Head        string           `json:"head"`
	PullRequest int              `json:"pull_request"`
	Failed      []pipeline.Check `json:"failed"`
	// MayRerun says that this head has not had its one free re-run.
	MayRerun bool `json:"may_rerun,omitempty"`
}

// NewCIInput takes the input from a state.
func NewCIInput(job Job, s *pipeline.State) CIInput {
	pub := &s.Publication
	return CIInput{Job: job, Head: pub.Head, PullRequest: pub.PullRequest, Failed: s.Facts.Pull.CI.Failed, MayRerun: len(pub.Reran) == 0}
}

// readCI runs the failed checks again where the forge allows, and else turns each into a finding.
func (t *task) readCI(ctx context.Context, in CIInput) (pipeline.CIRead, error) {
	var read pipeline.CIRead
	api, err := t.repo.API()
	if err != nil {
		return read, err
	}
	checks, err := api.Checks(ctx, in.Head)
	if err != nil {
		return read, err
	}
	failed := slices.DeleteFunc(checks, func(check forge.Check) bool {
		return !slices.ContainsFunc(in.Failed, func(f pipeline.Check) bool { return f.ID == observe.CheckID(check) })
	})
	if len(failed) < len(in.Failed) {
		// A newer attempt has replaced one: perhaps this activity's own re-run, if its reply was lost.
		for _, check := range in.Failed {
			if !slices.ContainsFunc(failed, func(f forge.Check) bool { return observe.CheckID(f) == check.ID }) {
				read.Reran = append(read.Reran, check.ID)
			}
		}
		return read, nil
	}
	if in.MayRerun {
		if read.Reran, err = rerun(ctx, api, failed); err != nil || len(read.Reran) > 0 {
			return read, err
		}
	}
	for _, check := range failed {
		finding, err := cilog.Finding(ctx, t.repo, t.shelf, cilog.Failure{Check: check, Head: in.Head, PullRequest: in.PullRequest})
		if err != nil {
			return read, err
		}
		read.Findings = append(read.Findings, finding)
	}
	return read, nil
}

func rerun(ctx context.Context, api forge.CI, checks []forge.Check) (started []string, err error) {
	for _, check := range checks {
		err := api.Rerun(ctx, check)
		_, refused := errors.AsType[*forge.Refusal](err)
		switch {
		case err == nil:
			started = append(started, observe.CheckID(check))
		case !refused && !errors.Is(err, forge.ErrUnsupported) && !errors.Is(err, forge.ErrNotFound):
			return nil, err
		}
	}
	return started, nil
}
