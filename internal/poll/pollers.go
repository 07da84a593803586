// Package poll watches forges for changes. It only ever nudges: each issue reads the forge itself, and decides.
package poll

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/site"
)

// ErrNotConfigured means that the repository is not in this process's configuration.
var ErrNotConfigured = errors.New("the repository is not configured")

// Workflows is what a poller needs of a *client.Client.
type Workflows interface {
	List(ctx context.Context, filter client.Filter) ([]pipeline.Summary, error)
	Sync(ctx context.Context, issue pipeline.IssueID) error
	Labelled(ctx context.Context, repo string, event protocol.Labelled) (protocol.LabelOutcome, error)
}

// Pollers holds this process's memory of each repository. Losing it costs one needless nudge for each issue.
type Pollers struct {
	Site   *site.Site
	Client Workflows

	repos sync.Map
}

func (p *Pollers) of(repo string) *memory {
	known, _ := p.repos.LoadOrStore(repo, newMemory())
	return known.(*memory)
}

// Run polls a repository until the context ends. If only is not zero, it nudges that issue alone and starts none.
func (p *Pollers) Run(ctx context.Context, repo string, only int) error {
	lastProblem := ""
	for {
		project, err := p.Site.Project(repo, "")
		if err != nil {
			return ErrNotConfigured
		}
		pause := project.Poll
		_, err = p.once(ctx, project, only, time.Now())
		if limited, ok := errors.AsType[*forge.RateLimited](err); ok {
			pause = max(pause, time.Until(limited.Until))
		}
		if err == nil {
			lastProblem = ""
		} else if problem := p.Site.Redactor().String(err.Error()); problem != lastProblem && ctx.Err() == nil {
			slog.Warn("polling failed, and will be tried again", "repo", repo, "error", problem)
			lastProblem = problem
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Hint is what a webhook says may have changed.
type Hint struct {
	// Numbers are those of issues or pull requests.
	Numbers []int
	// SHA is a commit whose checks have changed.
	SHA string
	// Own says that drover's account made the change.
	Own      bool
	Received time.Time
}

// once is one round. It reports whether work is left over for another.
func (p *Pollers) once(ctx context.Context, project *site.Project, only int, now time.Time, hints ...Hint) (busy bool, err error) {
	api, err := project.API()
	if err != nil {
		return false, err
	}
	known := p.of(project.Name)
	known.mu.Lock()
	defer known.mu.Unlock()
	r := &round{memory: known, project: project, api: api, client: p.Client, only: only, now: now, began: time.Now()}
	unnamed := len(hints) == 0
	for _, hint := range hints {
		// drover's account may be a person's too, so the lists say whether it was more than a status edit.
		if hint.Own {
			unnamed = true
		} else {
			r.follow(hint)
		}
	}
	// A push or a check that concerns none of drover's pull requests is worth no call.
	if unnamed || known.busy() {
		err = r.run(ctx)
	}
	return known.busy(), err
}

// Forget makes the next poll of every repository nudge all its issues, as after a change of configuration.
func (p *Pollers) Forget() {
	p.repos.Range(func(_, value any) bool {
		known := value.(*memory)
		known.mu.Lock()
		defer known.mu.Unlock()
		known.swept, known.greeted = time.Time{}, false
		return true
	})
}
