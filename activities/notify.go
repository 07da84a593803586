package activities

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/drover/drover/internal/artifact"
	"github.com/drover/drover/internal/notify"
	"github.com/drover/drover/internal/protocol"
)

// Notify is the name of the activity that tells a person that they are needed.
const Notify = "Notify"

const (
	// sentFolder holds a mark for each notice that was sent, since a workflow that continues as new offers its last one again.
	sentFolder artifact.Key = "notified"
	sentLife                = 365 * 24 * time.Hour
)

func (a *Activities) notify(ctx context.Context, notice protocol.Notice) error {
	cfg, store := a.Site.Config(), a.Site.Store
	if cfg.NotifyURLEnv == "" {
		return nil
	}
	mark := sentFolder.Join(notice.ID)
	if _, err := store.GetBytes(ctx, mark); !errors.Is(err, artifact.ErrNotFound) {
		return err
	}
	if err := notify.Send(ctx, strings.TrimSpace(os.Getenv(cfg.NotifyURLEnv)), notify.NewMessage(notice, cfg.PublicURL)); err != nil {
		options := temporal.ApplicationErrorOptions{NonRetryable: errors.Is(err, notify.ErrBadURL)}
		if rejection, ok := errors.AsType[*notify.Rejection](err); ok {
			options.NonRetryable, options.NextRetryDelay = rejection.Final(), rejection.RetryAfter
		}
		return temporal.NewApplicationErrorWithOptions(a.Site.Redactor().String(err.Error())+"; check "+cfg.NotifyURLEnv, Notify, options)
	}
	// Failing now would send it again.
	if err := errors.Join(store.PutBytes(ctx, mark, []byte(notice.Event)), store.Prune(ctx, sentFolder+"/", time.Now().Add(-sentLife))); err != nil {
		slog.Warn("a notification was sent but not noted, so it may be repeated", "repo", notice.Repo, "error", err)
	}
	return nil
}
