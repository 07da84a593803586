package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/drover/drover/internal/config"
	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/pipeline"
)

const reachCure = "check url and api_url, and that the token can see the repository"

func (e *repoExam) forge(ctx context.Context) {
	api, err := e.project.API()
	var repo forge.Repository
	if err == nil {
		repo, err = api.Repository(ctx)
	}
	if !e.expect("repository", err, e.project.URL, reachCure) {
		e.skip("needs the repository", "token", "trust", "label", "base", "protection", "ci")
		return
	}
	if !repo.Delivers {
		e.token(ctx, api)
		e.trust(ctx, api)
		e.label(ctx, api)
	}
	base := cmp.Or(e.project.Base, repo.DefaultBranch)
	head, err := api.BranchHead(ctx, base)
	if err != nil {
		e.fail("base", fmt.Errorf("branch %s: %w", base, err), "push that branch, or set base to one that is there")
		e.skip("needs the base", "protection", "ci")
		return
	}
	e.base = base
	e.add("base", Passed, base+" at "+pipeline.Short(head), "")
	if !repo.Delivers {
		e.ci(ctx, api, head, e.protection(ctx, api))
	}
	if name := e.project.WebhookSecretEnv; name != "" && strings.TrimSpace(os.Getenv(name)) == "" {
		e.add("webhook", Failed, name+" is not set, so every delivery is refused", "set it to the webhook's secret")
	}
}

func (e *repoExam) token(ctx context.Context, api forge.Forge) {
	identity, err := api.Identity(ctx)
	if err == nil {
		_, err = api.Labelled(ctx, e.project.Label)
	}
	if err == nil {
		_, err = api.OpenPullRequests(ctx)
	}
	if err == nil && !identity.CanPush {
		err = fmt.Errorf("%s may not push", identity.Login)
	}
	if e.expect("token", err, identity.Login+" may push, and reads issues and pull requests", "give its account write access to the repository") {
		e.skip("only a write would show that the token itself is not limited to reading", "token scopes")
	}
}

func (e *repoExam) trust(ctx context.Context, api forge.Forge) {
	if users := e.project.TrustedUsers; len(users) > 0 {
		e.add("trust", Passed, pipeline.List(users)+" may direct drover", "")
		return
	}
	// About the owner, since Gitea lets anyone ask about themselves.
	_, err := api.CanWrite(ctx, e.project.Location().Owner)
	e.expect("trust", err, "whoever has write access may direct drover", "list those who may direct drover under trusted_users")
}

func (e *repoExam) label(ctx context.Context, api forge.Forge) {
	lister, ok := api.(forge.LabelLister)
	if !ok {
		return
	}
	labels, err := lister.RepositoryLabels(ctx)
	if err == nil && !labels.Has(e.project.Label) {
		err = fmt.Errorf("the repository has no label %q", e.project.Label)
	}
	e.expect("label", err, fmt.Sprintf("%q is there; drover makes its state labels itself", e.project.Label), "create it at "+e.project.URL+"/labels")
}

// protection returns the checks that the base requires.
func (e *repoExam) protection(ctx context.Context, api forge.Forge) []string {
	rules, err := api.Protection(ctx, e.base)
	if err != nil {
		e.fail("protection", err, reachCure)
		return nil
	}
	var demands []string
	for demand, made := range map[string]bool{
		"checks (" + pipeline.List(rules.RequiredChecks) + ")":      len(rules.RequiredChecks) > 0,
		pipeline.Count(rules.RequiredApprovals, "approving review"): rules.RequiredApprovals > 0,
		"a code owner's review":                                     rules.CodeOwners, "an up-to-date branch": rules.UpToDate, "the merge queue": rules.MergeQueue,
	} {
		if made {
			demands = append(demands, demand)
		}
	}
	slices.Sort(demands)
	found := e.base + " requires " + cmp.Or(pipeline.List(demands), "nothing that the token can see")
	switch {
	case rules.RequiredApprovals > 0 && !slices.Contains(e.project.RequireApproval, config.EffectMerge):
		e.add("protection", Warned, found+", so no merge will be unattended", "add merge to require_approval, or ease the rule")
	case !rules.UpToDate && !rules.MergeQueue:
		e.add("protection", Warned, found+", so a push just before a merge can land an untested tree",
			"require branches to be up to date, or use a merge queue; until then drover gates such a tree after the merge")
	default:
		e.add("protection", Passed, found, "")
	}
	return rules.RequiredChecks
}

func (e *repoExam) ci(ctx context.Context, api forge.Forge, head string, required []string) {
	wanted := e.project.CI.Checks
	if wanted.Mode == config.ChecksNone {
		if len(required) > 0 {
			e.add("ci", Warned, "ci.checks is none, but the base requires "+pipeline.List(required), "set ci.checks to auto, so that red checks are repaired")
		} else {
			e.skip("ci.checks is none", "ci")
		}
		return
	}
	checks, err := api.Checks(ctx, head)
	var red []string
	for _, check := range checks {
		if check.State == forge.Failed {
			red = append(red, check.Name)
		}
	}
	unseen := slices.DeleteFunc(slices.Clone(wanted.Names), func(name string) bool {
		return slices.ContainsFunc(checks, func(check forge.Check) bool { return check.Matches(name) })
	})
	switch {
	case err != nil:
		e.fail("ci", err, "let the token read commit statuses, checks and actions")
	case len(red) > 0:
		e.add("ci", Warned, "red on the base: "+pipeline.List(red), "mend the base, since pull requests wait for that")
	case len(unseen) > 0:
		e.add("ci", Warned, "never reported on the base: "+pipeline.List(unseen), "check the names in ci.checks, unless these run only on pull requests")
	default:
		e.add("ci", Passed, "readable, with "+pipeline.Count(len(checks), "check")+" on the base", "")
	}
}
