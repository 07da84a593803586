package githubfake

import (
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
)

type pull struct {
	branch, base, head    string
	draft, fork, queued   bool
	mergedAt              *time.Time
	mergeCommit, mergedBy string
	// asyncFailure is why the last merge-async request failed.
	asyncFailure string
	reviews      []*gh.PullRequestReview
	inline       []gh.PullRequestComment
}

type endJSON struct {
	Ref  string   `json:"ref"`
	SHA  string   `json:"sha"`
	Repo repoJSON `json:"repo"`
}

type pullJSON struct {
	commonJSON
	Head        endJSON    `json:"head"`
	Base        endJSON    `json:"base"`
	Draft       bool       `json:"draft"`
	MergedAt    *time.Time `json:"merged_at"`
	MergeCommit string     `json:"merge_commit_sha"`
	Reviewers   []account  `json:"requested_reviewers,omitempty"`
	// A list leaves these out.
	MergedBy   *account `json:"merged_by,omitempty"`
	MergeState string   `json:"mergeable_state,omitempty"`
}

// trialMerge stands for the commit that GitHub names before any merge.
var trialMerge = strings.Repeat("e", 40)

func (it *item) listedPull() pullJSON {
	p, repo := it.pull, it.repo.json()
	listed := pullJSON{commonJSON: it.common("pull"), Head: endJSON{p.branch, p.head, repo},
		Base: endJSON{p.base, it.repo.branches[p.base], repo}, Draft: p.draft, MergedAt: p.mergedAt, MergeCommit: p.mergeCommit}
	if owner := it.awaitedOwner(); owner != "" {
		listed.Reviewers = []account{{owner}}
	}
	if p.fork {
		listed.Head.Repo.ID, listed.Head.Repo.FullName = it.id, it.author+"/fork"
	}
	return listed
}

func (c *call) getPull() reply {
	whole := c.item.listedPull()
	whole.MergeState = "unknown"
	if c.item.pull.mergedAt != nil {
		whole.MergedBy = &account{c.item.pull.mergedBy}
	} else if !c.item.closed {
		whole.MergeState, _ = c.item.mergeState()
	}
	return ok(whole)
}

func (c *call) listPulls() reply {
	var pulls []pullJSON
	for _, it := range c.repo.items {
		if it.pull == nil || !it.inState(c.query("state")) {
			continue
		}
		listed := it.listedPull()
		owner, _, _ := strings.Cut(listed.Head.Repo.FullName, "/")
		// GitHub ignores a filter that has no owner.
		if head := c.query("head"); !strings.Contains(head, ":") || head == owner+":"+it.pull.branch {
			pulls = append(pulls, listed)
		}
	}
	if c.query("direction") != "asc" {
		slices.Reverse(pulls)
	}
	return paged(c, pulls)
}

// createPull takes a head of "user:branch" as a fork's, which stands at the base's commit.
func (c *call) createPull() reply {
	in := input[gh.NewPullRequest](c)
	p := &pull{branch: in.GetHead(), base: in.GetBase(), head: c.repo.branches[in.GetHead()], draft: in.GetDraft(), mergeCommit: trialMerge}
	if _, branch, fork := strings.Cut(p.branch, ":"); fork {
		p.branch, p.head, p.fork = branch, c.repo.branches[p.base], true
	}
	taken := slices.ContainsFunc(c.repo.items, func(it *item) bool {
		return it.pull != nil && !it.closed && it.pull.fork == p.fork && it.pull.branch == p.branch
	})
	switch {
	case p.head == "" || c.repo.branches[p.base] == "":
		return invalid("head or base is invalid")
	case taken:
		return invalid(fmt.Sprintf("A pull request already exists for %s.", in.GetHead()))
	case !p.fork && p.head == c.repo.branches[p.base]:
		return invalid(fmt.Sprintf("No commits between %s and %s", p.base, p.branch))
	}
	c.item = c.repo.addItem(c.user.Login, in.GetTitle(), in.GetBody())
	c.item.pull = p
	c.repo.git("update-ref", fmt.Sprintf("refs/pull/%d/head", c.item.number), p.head)
	return created(c.getPull().body)
}

func (c *call) editPull() reply {
	c.editIssue()
	return c.getPull()
}
