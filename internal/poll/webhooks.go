package poll

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge/webhook"
)

// pendingHints bounds the deliveries that wait. One more is dropped, and polling finds what it told of.
const pendingHints = 1000

// Webhooks adds /webhook/github and /webhook/gitea to a mux. Deliveries are acted on until the context ends.
func (p *Pollers) Webhooks(ctx context.Context, mux *http.ServeMux) {
	type delivery struct {
		repo string
		hint Hint
	}
	deliveries := make(chan delivery, pendingHints)
	options := func(kind config.Forge) webhook.Options {
		return webhook.Options{
			Secret: func(name string) string { return strings.TrimSpace(os.Getenv(p.onForge(kind, name).WebhookSecretEnv)) },
			Nudge: func(nudge webhook.Nudge) {
				select {
				case deliveries <- delivery{p.onForge(kind, nudge.Repo).Name, Hint{Numbers: nudge.Numbers, SHA: nudge.SHA}}:
				default:
				}
			},
		}
	}
	mux.Handle("/webhook/github", webhook.GitHub(options(config.ForgeGitHub)))
	mux.Handle("/webhook/gitea", webhook.Gitea(options(config.ForgeGitea)))
	go func() {
		for {
			select {
			case d := <-deliveries:
				if err := p.Poke(ctx, d.repo, d.hint); err != nil && ctx.Err() == nil {
					slog.Warn("a webhook was left to the next poll", "repo", d.repo, "error", p.Site.Redactor().String(err.Error()))
				}
			case <-ctx.Done():
				return
			}
		}
	}()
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
