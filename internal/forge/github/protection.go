package github

import (
	"context"
	"net/url"
	"slices"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// rule is one rule of a ruleset. go-github's type fails on kinds it doesn't know.
type rule struct {
	Type       string
	Parameters struct {
		Approvals  int                        `json:"required_approving_review_count"`
		CodeOwners bool                       `json:"require_code_owner_review"`
		UpToDate   bool                       `json:"strict_required_status_checks_policy"`
		Checks     []struct{ Context string } `json:"required_status_checks"`
	}
}

// Protection implements forge.Forge: the sum of classic protection and rulesets.
func (f *Forge) Protection(ctx context.Context, branch string) (forge.Protection, error) {
	protection, err := f.classicProtection(ctx, branch)
	if err != nil {
		return forge.Protection{}, err
	}
	// Some plans, and older servers, have no rulesets.
	rules, err := list[rule](ctx, f, f.route("/rules/branches/%s", url.PathEscape(branch)), nil)
	if err != nil && !rest.Hidden(err) {
		return forge.Protection{}, err
	}
	for _, rule := range rules {
		protection.MergeQueue = protection.MergeQueue || rule.Type == "merge_queue"
		protection.CodeOwners = protection.CodeOwners || rule.Parameters.CodeOwners
		protection.UpToDate = protection.UpToDate || rule.Parameters.UpToDate
		protection.RequiredApprovals = max(protection.RequiredApprovals, rule.Parameters.Approvals)
		for _, check := range rule.Parameters.Checks {
			protection.RequiredChecks = append(protection.RequiredChecks, check.Context)
		}
	}
	slices.Sort(protection.RequiredChecks)
	protection.RequiredChecks = slices.Compact(protection.RequiredChecks)
	f.queues.Store(branch, protection.MergeQueue)
	return protection, nil
}

const classicQuery = `query Classic($owner: String!, $repo: String!, $branch: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) {
    mergeQueue(branch: $branch) { id }
    ref(qualifiedName: $ref) { refUpdateRule { requiredApprovingReviewCount requiresCodeOwnerReviews } }
  }
}`

// classicProtection pieces the rule together, as REST shows the whole only to admins.
func (f *Forge) classicProtection(ctx context.Context, name string) (forge.Protection, error) {
	var branch struct {
		Protection struct {
			Enabled bool
			Checks  struct{ Contexts []string } `json:"required_status_checks"`
		}
	}
	route := f.route("/branches/%s", url.PathEscape(name))
	if err := f.get(ctx, route, &branch); err != nil || !branch.Protection.Enabled {
		return forge.Protection{}, err
	}
	var whole struct {
		Checks struct{ Strict bool } `json:"required_status_checks"`
	}
	if err := f.get(ctx, route+"/protection", &whole); err != nil && !rest.Hidden(err) {
		return forge.Protection{}, err
	}
	var data struct {
		Repository struct {
			MergeQueue *struct{}
			Ref        struct {
				RefUpdateRule struct {
					RequiredApprovingReviewCount int
					RequiresCodeOwnerReviews     bool
				}
			}
		}
	}
	owner, repo := f.repo()
	err := f.graphql(ctx, classicQuery, variables{Owner: owner, Repo: repo, Branch: name, Ref: "refs/heads/" + name}, &data)
	if err != nil && !rest.Hidden(err) {
		return forge.Protection{}, err
	}
	return forge.Protection{
		RequiredChecks:    branch.Protection.Checks.Contexts,
		RequiredApprovals: data.Repository.Ref.RefUpdateRule.RequiredApprovingReviewCount,
		CodeOwners:        data.Repository.Ref.RefUpdateRule.RequiresCodeOwnerReviews,
		UpToDate:          whole.Checks.Strict,
		MergeQueue:        data.Repository.MergeQueue != nil,
	}, nil
}

// hasQueue spares the pull requests of other branches a GraphQL query at each read.
func (f *Forge) hasQueue(ctx context.Context, branch string) (bool, error) {
	if known, ok := f.queues.Load(branch); ok {
		return known.(bool), nil
	}
	protection, err := f.Protection(ctx, branch)
	return protection.MergeQueue, err
}
