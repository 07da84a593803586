package activities

import (
	"context"
	"errors"
	"slices"
	"strconv"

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
	// MayRerun says that none of them has had its one free re-run.
	MayRerun bool `json:"may_rerun,omitempty"`
}

// NewCIInput takes the input from a state.
func NewCIInput(job Job, s *pipeline.State) CIInput {
	pub := &s.Publication
	return CIInput{Job: job, Head: pub.Head, PullRequest: pub.PullRequest, Failed: s.Facts.Pull.CI.Failed, MayRerun: s.MayRerun()}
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
	failed := slices.DeleteFunc(checks, func(check forge.Check) bool { return !slices.Contains(in.Failed, observe.Summary(check)) })
	// A newer attempt may have replaced one: perhaps this activity's own re-run, if its reply was lost.
	for _, check := range in.Failed {
		if !slices.ContainsFunc(failed, func(f forge.Check) bool { return observe.Summary(f) == check }) {
			read.Reran = append(read.Reran, pipeline.Check{Name: check.Name})
		}
	}
	if len(read.Reran) > 0 {
		return read, nil
	}
	if in.MayRerun {
		if read.Reran, err = rerun(ctx, api, failed); err != nil || len(read.Reran) > 0 {
			return read, err
		}
	}
	namesakes := map[string]int{}
	for _, check := range failed {
		finding, err := cilog.Finding(ctx, t.repo, t.shelf, cilog.Failure{Check: check, Head: in.Head, PullRequest: in.PullRequest})
		if err != nil {
			return read, err
		}
		// Jobs of the push and the pull request workflows may share a name.
		finding.Key = strconv.Itoa(namesakes[check.Name])
		namesakes[check.Name]++
		read.Findings = append(read.Findings, finding)
	}
	return read, nil
}

func rerun(ctx context.Context, api forge.CI, checks []forge.Check) (started []pipeline.Check, err error) {
	for _, check := range checks {
		err := api.Rerun(ctx, check)
		_, refused := errors.AsType[*forge.Refusal](err)
		switch {
		case err == nil:
			started = append(started, observe.Summary(check))
		case !refused && !errors.Is(err, forge.ErrUnsupported) && !errors.Is(err, forge.ErrNotFound):
			return nil, err
		}
	}
	return started, nil
}
