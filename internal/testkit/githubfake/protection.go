package githubfake

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/drover/drover/internal/forge"
)

// Protection is a branch's rules for merging. Pushes are not held to them.
type Protection struct {
	forge.Protection
	// Classic reports them as classic protection instead of a ruleset.
	Classic bool
	// Owner owns every file: they are asked for a review, which CodeOwners requires.
	Owner string
	// Unmet stands for a rule that only mergeable_state shows, such as resolved conversations.
	Unmet bool
}

// Protect sets a branch's rules.
func (r *Repo) Protect(branch string, protection Protection) {
	defer r.server.lock()()
	r.protection[branch] = protection
}

type requiredChecks struct {
	Contexts []string `json:"contexts,omitempty"`
	Strict   bool     `json:"strict,omitempty"`
}

type classicJSON struct {
	Enabled bool           `json:"enabled"`
	Checks  requiredChecks `json:"required_status_checks"`
}

func (c *call) getBranch() reply {
	name := c.req.PathValue("branch")
	if c.repo.branches[name] == "" {
		return problem(http.StatusNotFound, "Branch not found")
	}
	var classic classicJSON
	if rules := c.repo.protection[name]; rules.Classic {
		classic = classicJSON{Enabled: true, Checks: requiredChecks{Contexts: rules.RequiredChecks}}
	}
	return ok(struct {
		Protection classicJSON `json:"protection"`
	}{classic})
}

func (c *call) getProtection() reply {
	rules := c.repo.protection[c.req.PathValue("branch")]
	if !rules.Classic {
		return problem(http.StatusNotFound, "Branch not protected")
	}
	return ok(classicJSON{Enabled: true, Checks: requiredChecks{rules.RequiredChecks, rules.UpToDate}})
}

func (c *call) listRules() reply {
	type check struct {
		Context string `json:"context"`
	}
	type parameters struct {
		Approvals  int     `json:"required_approving_review_count,omitempty"`
		CodeOwners bool    `json:"require_code_owner_review,omitempty"`
		UpToDate   bool    `json:"strict_required_status_checks_policy,omitempty"`
		Checks     []check `json:"required_status_checks,omitempty"`
	}
	type rule struct {
		Type       string     `json:"type"`
		Parameters parameters `json:"parameters"`
	}
	var rules []rule
	if set, protected := c.repo.protection[c.req.PathValue("branch")]; protected && !set.Classic {
		checks := parameters{UpToDate: set.UpToDate}
		for _, name := range set.RequiredChecks {
			checks.Checks = append(checks.Checks, check{name})
		}
		rules = []rule{{"required_status_checks", checks},
			{"pull_request", parameters{Approvals: set.RequiredApprovals, CodeOwners: set.CodeOwners}}}
		if set.MergeQueue {
			rules = append(rules, rule{Type: "merge_queue"})
		}
	}
	return paged(c, rules)
}

// mergeState returns an open pull request's mergeable_state, and why it can't merge.
func (it *item) mergeState() (state, reason string) {
	r, rules := it.repo, it.repo.protection[it.pull.base]
	if it.mergedTree() == "" {
		return "dirty", "Pull Request is not mergeable"
	}
	if it.pull.draft {
		return "draft", "Pull Request is still a draft"
	}
	if rules.UpToDate {
		if _, err := r.tryGit("merge-base", "--is-ancestor", r.branches[it.pull.base], it.pull.head); err != nil {
			return "behind", "Head branch is out of date"
		}
	}
	if i := slices.IndexFunc(rules.RequiredChecks, func(name string) bool { return !r.passes(it.pull.head, name) }); i >= 0 {
		return "blocked", fmt.Sprintf("Required status check %q is expected.", rules.RequiredChecks[i])
	}
	if len(it.approvers()) < rules.RequiredApprovals {
		return "blocked", fmt.Sprintf("At least %d approving review is required by reviewers with write access.", rules.RequiredApprovals)
	}
	if rules.Unmet || rules.CodeOwners && it.awaitedOwner() != "" {
		return "blocked", "Repository rule violations found"
	}
	return "clean", ""
}

func (it *item) awaitedOwner() string {
	if owner := it.repo.protection[it.pull.base].Owner; !it.approvers()[owner] {
		return owner
	}
	return ""
}
