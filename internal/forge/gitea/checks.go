package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

var jobLink = regexp.MustCompile(`/actions/runs/(\d+)/jobs/(\d+)$`)

// Checks implements forge.Forge. The combined status is no use: it covers one page.
func (f *Forge) Checks(ctx context.Context, sha string) ([]forge.Check, error) {
	// In this order, oldest first, a new status can't shift the pages.
	statuses, err := rawPages[sdk.Status](ctx, f, f.address("/statuses/%s", url.PathEscape(sha)), url.Values{"sort": {"highestindex"}})
	var checks []forge.Check
	for _, status := range statuses {
		check := forge.Check{ID: status.ID, Source: forge.FromStatus, Name: status.Context,
			State: checkState(status), URL: status.TargetURL, Description: status.Description}
		// Gitea's own links have no host.
		if link, err := f.web.Parse(check.URL); err == nil && strings.HasPrefix(check.URL, "/") {
			check.URL = link.String()
		}
		if jobLink.MatchString(check.URL) && strings.HasPrefix(check.URL, f.web.String()+"/") {
			check.Source = forge.FromActions
		}
		checks = append(checks, check)
	}
	return forge.NewestByName(checks), err
}

func checkState(status sdk.Status) forge.CheckState {
	// Gitea Actions says only in words that a job gave no verdict.
	switch status.Description {
	case "Has been cancelled":
		return forge.NeverRan
	case "Has been skipped":
		return forge.Skipped
	}
	switch status.State {
	case sdk.StatusSuccess:
		return forge.Passed
	case sdk.StatusFailure, sdk.StatusError:
		return forge.Failed
	case sdk.StatusWarning, "skipped":
		return forge.Skipped
	}
	return forge.Pending
}

// CheckLog implements forge.Forge.
func (f *Forge) CheckLog(ctx context.Context, check forge.Check) (forge.CheckLog, error) {
	link := jobLink.FindStringSubmatch(check.URL)
	if check.Source != forge.FromActions || link == nil {
		return forge.CheckLog{}, forge.ErrUnsupported
	}
	// Whether a link holds the job's id or its position in the run depends on the
	// version. With an id the API has the log; the web route has it for public
	// repositories. The address is built here, as anyone's link could be in a status.
	address := f.web.JoinPath(f.name.Load().String(), link[0], "logs").String()
	var job struct {
		Link string `json:"html_url"`
	}
	_, err := rest.Call(ctx, f.client, http.MethodGet, f.address("/actions/jobs/%s", link[2]), nil, &job)
	if err == nil && strings.HasSuffix(job.Link, link[0]) {
		address = f.address("/actions/jobs/%s/logs", link[2])
	}
	log, err := rest.Log(ctx, f.client, address)
	if rest.Status(err).Code != 0 && !errors.Is(err, forge.ErrCredential) {
		return log, fmt.Errorf("the log of %s (%s): %w", check.Name, rest.Status(err).Message, forge.ErrUnsupported)
	}
	return log, err
}

// Rerun implements forge.Forge. Gitea 1.25 has no route for it.
func (f *Forge) Rerun(context.Context, forge.Check) error { return forge.ErrUnsupported }
