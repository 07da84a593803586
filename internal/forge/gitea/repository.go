package gitea

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

func (f *Forge) repository(ctx context.Context) (*sdk.Repository, error) {
	api, owner, name := f.api(ctx)
	repo, _, err := api.GetRepo(owner, name)
	if err != nil {
		return nil, rest.Unseen(*f.name.Load(), err)
	}
	present, err := rest.ParseName(repo.FullName)
	if err != nil {
		return nil, err
	}
	f.name.Store(&present)
	return repo, nil
}

// Repository implements forge.Forge.
func (f *Forge) Repository(ctx context.Context) (forge.Repository, error) {
	repo, err := f.repository(ctx)
	if err != nil {
		return forge.Repository{}, err
	}
	return forge.Repository{FullName: repo.FullName, DefaultBranch: repo.DefaultBranch}, nil
}

// Remote implements forge.Forge.
func (f *Forge) Remote(context.Context) (forge.Remote, error) {
	return forge.Remote{
		URL:        f.web.JoinPath(f.name.Load().String() + ".git").String(),
		AuthHeader: forge.BasicAuthHeader("drover", f.token),
	}, nil
}

// Login implements forge.Forge.
func (f *Forge) Login(ctx context.Context) (string, error) {
	if login := f.login.Load(); login != nil {
		return *login, nil
	}
	api, _, _ := f.api(ctx)
	user, _, err := api.GetMyUserInfo()
	if err != nil {
		return "", err
	}
	f.login.Store(&user.UserName)
	return user.UserName, nil
}

// Identity implements forge.Forge.
func (f *Forge) Identity(ctx context.Context) (forge.Identity, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return forge.Identity{}, err
	}
	repo, err := f.repository(ctx)
	if err != nil {
		return forge.Identity{}, err
	}
	return forge.Identity{Login: login, CanPush: repo.Permissions != nil && repo.Permissions.Push}, nil
}

// CanWrite implements forge.Forge. Gitea answers only a repository's admins.
func (f *Forge) CanWrite(ctx context.Context, user string) (bool, error) {
	if user == "" {
		return false, nil
	}
	api, owner, repo := f.api(ctx)
	answer, _, err := api.CollaboratorPermission(owner, repo, user)
	switch {
	case errors.Is(err, forge.ErrNotFound):
		return false, nil
	case errors.Is(err, forge.ErrForbidden):
		return false, &forge.Refusal{
			Op:    fmt.Sprintf("asking whether %s may write to %s/%s", user, owner, repo),
			Cause: fmt.Errorf("%w ask, as Gitea tells only the repository's admins", forge.ErrForbidden),
			Next:  "list the people who may direct drover under trusted_users, or make its account an admin of the repository",
		}
	case err != nil:
		return false, err
	}
	writers := []sdk.AccessMode{sdk.AccessModeWrite, sdk.AccessModeAdmin, sdk.AccessModeOwner}
	return answer != nil && slices.Contains(writers, answer.Permission), nil
}

// Protection implements forge.Forge.
func (f *Forge) Protection(ctx context.Context, name string) (forge.Protection, error) {
	api, owner, repo := f.api(ctx)
	branch, _, err := api.GetRepoBranch(owner, repo, name)
	if err != nil || !branch.Protected {
		return forge.Protection{}, err
	}
	protection := forge.Protection{RequiredApprovals: int(branch.RequiredApprovals)}
	if branch.EnableStatusCheck {
		protection.RequiredChecks = branch.StatusCheckContexts
	}
	// Only an admin is told the rule's name, or shown the rest of it.
	if branch.EffectiveBranchProtectionName == "" {
		return protection, nil
	}
	rule, _, err := api.GetBranchProtection(owner, repo, branch.EffectiveBranchProtectionName)
	if rest.Hidden(err) {
		return protection, nil
	}
	if err != nil {
		return forge.Protection{}, err
	}
	protection.UpToDate, protection.CodeOwners = rule.BlockOnOutdatedBranch, rule.BlockOnOfficialReviewRequests
	return protection, nil
}

// BranchHead implements forge.Forge.
func (f *Forge) BranchHead(ctx context.Context, name string) (string, error) {
	api, owner, repo := f.api(ctx)
	branch, _, err := api.GetRepoBranch(owner, repo, name)
	if err != nil {
		return "", err
	}
	if branch.Commit == nil {
		return "", fmt.Errorf("branch %s came without its commit", name)
	}
	return branch.Commit.ID, nil
}

// DeleteBranch implements forge.Forge.
func (f *Forge) DeleteBranch(ctx context.Context, branch, expectedHead string) error {
	return forge.DeleteIfAt(ctx, f, branch, expectedHead, func() error {
		api, owner, repo := f.api(ctx)
		_, _, err := api.DeleteRepoBranch(owner, repo, branch)
		return err
	})
}
