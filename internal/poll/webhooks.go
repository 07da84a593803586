package poll

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge/webhook"
)

// pendingHints bounds the deliveries that wait. One more is dropped, and polling finds what it told of.
const pendingHints = 1000

// Most deliveries tell of drover's own writes. A rest after each round, in proportion to
// how long it took, lets them pile up, and so keeps a busy forge from being read without pause.
const (
	restFactor  = 8
	longestRest = 10 * time.Second
)

type delivery struct {
	repo, editor string
	hint         Hint
}

// Webhooks adds /webhook/github and /webhook/gitea to a mux. Deliveries are acted on until the context ends.
func (p *Pollers) Webhooks(ctx context.Context, mux *http.ServeMux) {
	deliveries := make(chan delivery, pendingHints)
	options := func(kind config.Forge) webhook.Options {
		return webhook.Options{
			Secret: func(name string) string { return strings.TrimSpace(os.Getenv(p.onForge(kind, name).WebhookSecretEnv)) },
			Nudge: func(nudge webhook.Nudge) {
				select {
				case deliveries <- delivery{p.onForge(kind, nudge.Repo).Name, nudge.Editor, Hint{Numbers: nudge.Numbers, SHA: nudge.SHA, Received: time.Now()}}:
				default:
				}
			},
		}
	}
	mux.Handle("/webhook/github", webhook.GitHub(options(config.ForgeGitHub)))
	mux.Handle("/webhook/gitea", webhook.Gitea(options(config.ForgeGitea)))
	go p.answer(ctx, deliveries)
}

// pile holds the hints of each repository that is due a round.
type pile struct {
	hints map[string][]Hint
	// fresh says that it has grown since the last round, and news that it has by more than drover's own doing.
	fresh, news bool
}

// answer polls the repositories that deliveries name, once for all that have piled up, and again until nothing is left over.
func (p *Pollers) answer(ctx context.Context, deliveries <-chan delivery) {
	due := pile{hints: map[string][]Hint{}}
	// gather piles up deliveries until the time comes, or there are enough.
	gather := func(until <-chan time.Time, enough func() bool) {
		for !enough() || len(deliveries) > 0 {
			select {
			case d := <-deliveries:
				d.hint.Own = p.isOwn(ctx, d)
				due.hints[d.repo], due.fresh, due.news = append(due.hints[d.repo], d.hint), true, due.news || !d.hint.Own
			case <-until:
				return
			case <-ctx.Done():
				return
			}
		}
	}
	for ctx.Err() == nil {
		var again <-chan time.Time
		if len(due.hints) > 0 {
			again = time.After(settling)
		}
		gather(again, func() bool { return due.fresh })
		began, hadNews := time.Now(), due.news
		due.fresh, due.news = false, false
		for repo, told := range due.hints {
			if due.hints[repo] = nil; !p.poke(ctx, repo, told) {
				delete(due.hints, repo)
			}
		}
		// News waits only for the rest that other news has caused.
		gather(time.After(min(restFactor*time.Since(began), longestRest)), func() bool { return due.news && !hadNews })
	}
}

func (p *Pollers) isOwn(ctx context.Context, d delivery) bool {
	project, err := p.Site.Project(d.repo, "")
	if err != nil || d.editor == "" {
		return false
	}
	api, err := project.API()
	if err != nil {
		return false
	}
	self, err := api.Login(ctx)
	return err == nil && strings.EqualFold(self, d.editor)
}

func (p *Pollers) poke(ctx context.Context, repo string, hints []Hint) (busy bool) {
	project, err := p.Site.Project(repo, "")
	if err == nil {
		busy, err = p.once(ctx, project, 0, time.Now(), hints...)
	}
	if err != nil && ctx.Err() == nil {
		slog.Warn("a webhook was left to the next poll", "repo", repo, "error", p.Site.Redactor().String(err.Error()))
	}
	return busy && err == nil
}

// onForge finds a repository by the forge's name for it. An unknown one is zero, and so has no secret.
func (p *Pollers) onForge(kind config.Forge, fullName string) config.Repo {
	for _, repo := range p.Site.Config().Repos {
		if repo.Forge == kind && strings.EqualFold(repo.Location().FullName(), fullName) {
			return repo
		}
	}
	return config.Repo{}
}
