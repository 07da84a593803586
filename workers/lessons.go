package workers

import (
	"context"
	"log/slog"

	"github.com/drover/drover/internal/client"
	"github.com/drover/drover/internal/site"
)

// scheduleLessons keeps a schedule for each repository that has lessons on. Issues need none, so a failure stops nothing.
func scheduleLessons(ctx context.Context, s *site.Site, c *client.Client) {
	for _, repo := range s.Config().Repos {
		set := c.UnscheduleConsolidation
		if repo.Lessons {
			set = c.ScheduleConsolidation
		}
		if err := set(ctx, repo.Name); err != nil && ctx.Err() == nil {
			slog.Warn("the schedule that tidies the lessons was not set; the next start tries again", "repo", repo.Name, "error", err)
		}
	}
}
