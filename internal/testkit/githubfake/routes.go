package githubfake

import (
	"net/http"
	"strings"
)

// route is one REST operation, under its path in GitHub's description.
type route struct {
	method string
	path   string
	needs  Role
	handle func(*call) reply
}

// asApp stands for a role on routes that take the App's signature.
const asApp Role = "app"

const (
	onRepo  = "/repos/{owner}/{repo}"
	onIssue = onRepo + "/issues/{issue_number}"
	onPull  = onRepo + "/pulls/{pull_number}"
)

var routes = []route{
	{http.MethodGet, "/app", asApp, (*call).getApp},
	{http.MethodPost, "/app/installations/{installation_id}/access_tokens", asApp, (*call).mintToken},
	{http.MethodGet, "/user", Read, (*call).getUser},

	{http.MethodGet, onRepo, Read, (*call).getRepo},
	{http.MethodGet, onRepo + "/collaborators/{username}/permission", Write, (*call).getPermission},
	{http.MethodGet, onRepo + "/branches/{branch}", Read, (*call).getBranch},
	{http.MethodGet, onRepo + "/branches/{branch}/protection", Admin, (*call).getProtection},
	{http.MethodGet, onRepo + "/rules/branches/{branch}", Read, (*call).listRules},
	{http.MethodGet, onRepo + "/git/ref/{ref}", Read, (*call).getRef},
	{http.MethodDelete, onRepo + "/git/refs/{ref}", Write, (*call).deleteRef},

	{http.MethodGet, onRepo + "/labels", Read, (*call).listLabels},
	{http.MethodGet, onRepo + "/issues", Read, (*call).listIssues},
	{http.MethodPost, onRepo + "/issues", Read, (*call).createIssue},
	{http.MethodGet, onIssue, Read, (*call).getIssue},
	{http.MethodPatch, onIssue, Read, (*call).editIssue},
	{http.MethodGet, onIssue + "/events", Read, (*call).listEvents},
	{http.MethodGet, onIssue + "/timeline", Read, (*call).listMentions},
	{http.MethodPost, onIssue + "/labels", Write, (*call).addLabels},
	{http.MethodDelete, onIssue + "/labels/{name}", Write, (*call).removeLabel},
	{http.MethodGet, onIssue + "/comments", Read, (*call).listComments},
	{http.MethodPost, onIssue + "/comments", Read, (*call).createComment},
	{http.MethodPatch, onRepo + "/issues/comments/{comment_id}", Write, (*call).editComment},
	{http.MethodDelete, onRepo + "/issues/comments/{comment_id}", Write, (*call).deleteComment},
	{http.MethodGet, onIssue + "/dependencies/blocked_by", Read, (*call).listBlockers},
	{http.MethodPost, onIssue + "/dependencies/blocked_by", Write, (*call).addBlocker},

	{http.MethodGet, onRepo + "/pulls", Read, (*call).listPulls},
	{http.MethodPost, onRepo + "/pulls", Read, (*call).createPull},
	{http.MethodGet, onPull, Read, (*call).getPull},
	{http.MethodPatch, onPull, Write, (*call).editPull},
	{http.MethodPut, onPull + "/merge", Write, (*call).merge},
	{http.MethodPut, onPull + "/merge-async", Write, (*call).mergeAsync},
	{http.MethodGet, onPull + "/merge-async/{uuid}", Write, (*call).getMergeAsync},
	{http.MethodGet, onPull + "/reviews", Read, (*call).listReviews},
	{http.MethodPost, onPull + "/reviews", Read, (*call).createReview},
	{http.MethodGet, onPull + "/comments", Read, (*call).listInline},
	{http.MethodPost, onPull + "/comments/{comment_id}/replies", Read, (*call).replyInline},

	{http.MethodPost, onRepo + "/statuses/{sha}", Write, (*call).createStatus},
	{http.MethodGet, onRepo + "/commits/{ref}/statuses", Read, (*call).listStatuses},
	{http.MethodGet, onRepo + "/commits/{ref}/check-runs", Read, (*call).listCheckRuns},
	{http.MethodGet, onRepo + "/check-runs/{check_run_id}", Read, (*call).getCheckRun},
	{http.MethodGet, onRepo + "/check-runs/{check_run_id}/annotations", Read, (*call).listAnnotations},
	{http.MethodGet, onRepo + "/actions/runs", Read, (*call).listWorkflowRuns},
	{http.MethodGet, onRepo + "/actions/runs/{run_id}/jobs", Read, (*call).listJobs},
	{http.MethodGet, onRepo + "/actions/jobs/{job_id}/logs", Read, (*call).getJobLog},
	{http.MethodPost, onRepo + "/actions/jobs/{job_id}/rerun", Write, (*call).rerunJob},
}

func (r route) pattern() string {
	path := r.path
	if strings.HasSuffix(path, "/{ref}") {
		path = strings.TrimSuffix(path, "}") + "...}"
	}
	return r.method + " " + apiPrefix + path
}
