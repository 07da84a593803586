package github

import (
	"context"
	"errors"
	"net/url"

	"github.com/drover/drover/internal/forge"
	"github.com/drover/drover/internal/forge/internal/rest"
)

// repository holds only what is needed: go-github's type fails on some custom properties.
type repository struct {
	ID            int64  `json:"id"`
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Permissions   struct{ Push bool }
}

func (f *Forge) repository(ctx context.Context) (repo repository, err error) {
	if err := f.get(ctx, f.route(""), &repo); err != nil {
		return repo, rest.Unseen(*f.name.Load(), err)
	}
	present, err := rest.ParseName(repo.FullName)
	if err == nil {
		f.name.Store(&present)
	}
	return repo, err
}

// Repository implements forge.Forge.
func (f *Forge) Repository(ctx context.Context) (forge.Repository, error) {
	repo, err := f.repository(ctx)
	return forge.Repository{FullName: repo.FullName, DefaultBranch: repo.DefaultBranch}, err
}

// Remote implements forge.Forge.
func (f *Forge) Remote(ctx context.Context) (forge.Remote, error) {
	token, err := f.token(ctx)
	return forge.Remote{
		URL:        f.web.JoinPath(f.name.Load().String() + ".git").String(),
		AuthHeader: forge.BasicAuthHeader("x-access-token", token),
	}, err
}

// Login implements forge.Forge.
func (f *Forge) Login(ctx context.Context) (string, error) {
	if login := f.login.Load(); login != nil {
		return *login, nil
	}
	login, err := f.askLogin(ctx)
	if err == nil {
		f.login.Store(&login)
	}
	return login, err
}

func (f *Forge) askLogin(ctx context.Context) (string, error) {
	if f.app != nil {
		return f.app.login(ctx)
	}
	user, _, err := f.api.Users.Get(ctx, "")
	if !errors.Is(err, forge.ErrForbidden) {
		return user.GetLogin(), err
	}
	// An installation token, such as that of Actions, has no user to read.
	var data struct{ Viewer struct{ Login string } }
	err = f.graphql(ctx, `query Viewer { viewer { login } }`, variables{}, &data)
	return data.Viewer.Login, err
}

// Identity implements forge.Forge.
func (f *Forge) Identity(ctx context.Context) (forge.Identity, error) {
	login, err := f.Login(ctx)
	if err != nil {
		return forge.Identity{}, err
	}
	repo, err := f.repository(ctx)
	identity := forge.Identity{Login: login, CanPush: repo.Permissions.Push}
	if err == nil && f.app != nil {
		identity.CanPush, err = f.app.canPush(ctx)
	}
	return identity, err
}

// CanWrite implements forge.Forge. GitHub reports maintain as write, and triage as read.
func (f *Forge) CanWrite(ctx context.Context, user string) (bool, error) {
	if user == "" {
		return false, nil
	}
	owner, repo := f.repo()
	level, _, err := f.api.Repositories.GetPermissionLevel(ctx, owner, repo, url.PathEscape(user))
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	}
	return level.GetPermission() == "write" || level.GetPermission() == "admin", err
}

// BranchHead implements forge.Forge.
func (f *Forge) BranchHead(ctx context.Context, branch string) (string, error) {
	owner, repo := f.repo()
	ref, _, err := f.api.Git.GetRef(ctx, owner, repo, "heads/"+branch)
	return ref.GetObject().GetSHA(), err
}

// DeleteBranch implements forge.Forge.
func (f *Forge) DeleteBranch(ctx context.Context, branch, expectedHead string) error {
	return forge.DeleteIfAt(ctx, f, branch, expectedHead, func() error {
		owner, repo := f.repo()
		_, err := f.api.Git.DeleteRef(ctx, owner, repo, "heads/"+branch)
		return err
	})
}
