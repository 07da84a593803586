package githubfake

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	gh "github.com/google/go-github/v60/github"
)

type mergeInput struct {
	SHA     string
	Method  string `json:"merge_method"`
	Title   string `json:"commit_title"`
	Message string `json:"commit_message"`
}

// mergedTree returns the tree that a merge would give, or nothing for a conflict.
func (it *item) mergedTree() string {
	pair := [2]string{it.repo.branches[it.pull.base], it.pull.head}
	tree, known := it.repo.trees[pair]
	if !known {
		var err error
		if tree, err = it.repo.tryGit("merge-tree", "--write-tree", pair[0], pair[1]); err != nil {
			tree = ""
		}
		it.repo.trees[pair] = tree
	}
	return tree
}

// obstacle says why the pull request can't be merged or queued at sha.
func (it *item) obstacle(sha string) (status int, reason string) {
	if it.closed {
		return http.StatusMethodNotAllowed, "Pull Request is not mergeable"
	}
	if sha != "" && sha != it.pull.head {
		return http.StatusConflict, "Head branch was modified. Review and try the merge again."
	}
	_, reason = it.mergeState()
	return http.StatusMethodNotAllowed, reason
}

// merge behaves as a repository that allows squashing and merge commits, and lets admins pass over its rules.
func (c *call) merge() reply {
	in := input[mergeInput](c)
	state, _ := c.item.mergeState()
	status, reason := c.item.obstacle(in.SHA)
	bypass := c.user.Role == Admin && status != http.StatusConflict && !c.item.closed && (state == "blocked" || state == "behind")
	switch {
	case reason != "" && !bypass:
		return problem(status, reason)
	case in.Method == "rebase":
		return problem(status, "Rebase merges are not allowed on this repository.")
	case c.repo.protection[c.item.pull.base].MergeQueue:
		return problem(status, "Changes must be made through the merge queue")
	}
	c.item.land(c.user.Login, in)
	return ok(gh.PullRequestMergeResult{SHA: &c.item.pull.mergeCommit, Merged: new(true)})
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)`)

func (it *item) land(by string, in mergeInput) {
	r, p := it.repo, it.pull
	text := cmp.Or(in.Title, fmt.Sprintf("%s (#%d)", it.title, it.number)) + "\n\n" + in.Message
	args := []string{"commit-tree", it.mergedTree(), "-m", text, "-p", r.branches[p.base]}
	if in.Method != "squash" {
		args = append(args, "-p", p.head)
	}
	p.mergeCommit, p.mergedAt, p.mergedBy, p.queued, it.closed = r.git(args...), new(now()), by, false, true
	it.touch()
	r.git("update-ref", "refs/heads/"+p.base, p.mergeCommit)
	r.followRefs()
	for _, match := range closingKeyword.FindAllStringSubmatch(it.body+"\n"+text, -1) {
		number, _ := strconv.Atoi(match[1])
		if fixed := r.item(number); fixed != nil && p.base == r.defaultBranch {
			fixed.closed = true
			fixed.touch()
		}
	}
}

// RunQueue squashes each queued pull request into its base, or drops it if it can't merge.
func (r *Repo) RunQueue() {
	defer r.server.lock()()
	for _, it := range r.items {
		if it.pull == nil || !it.pull.queued {
			continue
		}
		it.pull.queued = false
		it.touch()
		if _, reason := it.obstacle(""); reason == "" {
			it.land("github-merge-queue[bot]", mergeInput{Method: "squash"})
		}
	}
}

// enqueue returns why it failed, or nothing.
func (it *item) enqueue(sha string) string {
	_, reason := it.obstacle(sha)
	if !it.repo.protection[it.pull.base].MergeQueue {
		reason = "The base branch has no merge queue"
	}
	it.pull.queued = it.pull.queued || reason == ""
	return reason
}

type asyncDetails struct {
	Message string `json:"message"`
	UUID    string `json:"uuid,omitempty"`
}

func asyncResult(code int, status string, details asyncDetails) reply {
	return reply{status: code, body: struct {
		Status  string       `json:"status"`
		Details asyncDetails `json:"details"`
	}{status, details}}
}

func (c *call) mergeAsync() reply {
	if c.item.closed || c.item.pull.draft {
		return asyncResult(http.StatusBadRequest, "failed", asyncDetails{Message: "Pull request is not ready"})
	}
	c.item.pull.asyncFailure = c.item.enqueue(input[mergeInput](c).SHA)
	return asyncResult(http.StatusAccepted, "pending", asyncDetails{UUID: fmt.Sprintf("00000000-0000-4000-8000-%012d", c.nextID())})
}

func (c *call) getMergeAsync() reply {
	if failure := c.item.pull.asyncFailure; failure != "" {
		return asyncResult(http.StatusOK, "failed", asyncDetails{Message: failure})
	}
	return asyncResult(http.StatusOK, "enqueued", asyncDetails{Message: "Added to the merge queue"})
}
