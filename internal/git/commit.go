package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Identity is a commit's author and committer.
type Identity struct {
	Name  string
	Email string
}

// SigningFormat is a value of git's gpg.format.
type SigningFormat string

// The ways to sign a commit.
const (
	SignSSH     SigningFormat = "ssh"
	SignOpenPGP SigningFormat = "openpgp"
)

// Signing says how to sign a commit. The zero value leaves it unsigned.
type Signing struct {
	Format SigningFormat
	// Key is what git's user.signingKey takes: the path of an ssh key, or the
	// id of an OpenPGP key in the user's keyring.
	Key string
}

// NewCommit is all that decides a commit.
type NewCommit struct {
	Tree    Hash
	Parents []Hash
	Message string
	Author  Identity
	Time    time.Time
	Signing Signing
}

// Commit writes a commit. Unsigned, the same input gives the same hash on any machine.
func (r *Repo) Commit(ctx context.Context, commit NewCommit) (Hash, error) {
	if err := checkHashes(commit.Parents...); err != nil {
		return "", err
	}
	if commit.Time.IsZero() {
		return "", errors.New("a commit needs a time")
	}
	message := strings.TrimSpace(strings.NewReplacer("\x00", "", "\r\n", "\n").Replace(commit.Message)) + "\n"
	c := git("commit-tree").withInput(strings.ToValidUTF8(message, "\uFFFD"))
	for _, parent := range commit.Parents {
		c.args = append(c.args, "-p", string(parent))
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		c = c.withEnv(role+"_NAME="+commit.Author.Name, role+"_EMAIL="+commit.Author.Email,
			fmt.Sprintf("%s_DATE=@%d +0000", role, commit.Time.Unix()))
	}
	if commit.Signing != (Signing{}) {
		c.args = append(c.args, "-S")
		c = c.withEnv(inherit("HOME", "GNUPGHOME")...).
			withSettings(setting{"gpg.format", string(commit.Signing.Format)}, setting{"user.signingKey", commit.Signing.Key})
	}
	return parseHash(r.ask(ctx, c, commit.Tree))
}

// CommitInfo is what an existing commit says.
type CommitInfo struct {
	Tree    Hash
	Parents []Hash
	Time    time.Time
	Message string
}

// ReadCommit describes a commit.
func (r *Repo) ReadCommit(ctx context.Context, commit Hash) (CommitInfo, error) {
	out, err := r.ask(ctx, git("rev-list", "--max-count=1", "--no-commit-header", "--format=%T%x00%P%x00%cI%x00%B"), commit)
	if err != nil {
		return CommitInfo{}, err
	}
	fields := strings.SplitN(out, "\x00", 4)
	if len(fields) != 4 {
		return CommitInfo{}, fmt.Errorf("%s is not a commit", commit.Short())
	}
	info := CommitInfo{Tree: Hash(fields[0]), Message: strings.TrimSpace(fields[3])}
	info.Time, _ = time.Parse(time.RFC3339, fields[2]) // history may hold malformed dates
	for _, parent := range strings.Fields(fields[1]) {
		info.Parents = append(info.Parents, Hash(parent))
	}
	return info, nil
}

// TreeOf returns a commit's tree.
func (r *Repo) TreeOf(ctx context.Context, commit Hash) (Hash, error) {
	info, err := r.ReadCommit(ctx, commit)
	return info.Tree, err
}

// MergeBase returns the best common ancestor of two commits.
func (r *Repo) MergeBase(ctx context.Context, a, b Hash) (Hash, error) {
	out, err := r.ask(ctx, git("merge-base"), a, b)
	if answeredNo(err) {
		return "", fmt.Errorf("commits %s and %s share no history", a.Short(), b.Short())
	}
	return parseHash(out, err)
}

// IsAncestor reports whether descendant's history holds ancestor, or they are one commit.
func (r *Repo) IsAncestor(ctx context.Context, ancestor, descendant Hash) (bool, error) {
	_, err := r.ask(ctx, git("merge-base", "--is-ancestor"), ancestor, descendant)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}
