package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Push moves one branch of the remote forward.
type Push struct {
	Commit Hash
	Branch string
	// Expect is where the branch was last seen, and must be an ancestor of
	// Commit. Empty, the push may only create the branch.
	Expect Hash
}

var (
	rejection = regexp.MustCompile(`(?m)^!\t.*\t\[remote rejected\] \((.*)\)$`)
	// A remote also rejects a push when it is itself in trouble.
	remoteTrouble = regexp.MustCompile(`(?i)internal server error|unpacker error|failed to (lock|update ref|write)|cannot lock ref|timed out`)
)

// Push reads the branch first, and succeeds without writing if it already
// holds the commit. It fails with ErrLeaseLost if the branch is anywhere but
// at Expect, and with ErrRefused if a rule forbids the push.
func (r *Repo) Push(ctx context.Context, push Push) error {
	if err := r.push(ctx, push); err != nil {
		return fmt.Errorf("pushing %s: %w", push.Branch, err)
	}
	return nil
}

// Share copies a pushed commit, less what base holds, into the mirror, which spares later steps a fetch.
func (r *Repo) Share(ctx context.Context, commit, base Hash) error {
	if err := checkHashes(commit, base); err != nil {
		return err
	}
	m := r.mirror
	pack := git("pack-objects", "--quiet", "--revs", filepath.Join(m.objects(), "pack", "pack")).
		withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quotePath(r.objects())).withInput(fmt.Sprintf("%s\n^%s\n", commit, base))
	return m.write(ctx, func() error { return m.run(ctx, pack) })
}

func (r *Repo) push(ctx context.Context, push Push) error {
	ref := branchPrefix + push.Branch
	if err := errors.Join(checkRef(ref), checkHashes(push.Commit)); err != nil {
		return err
	}
	if done, err := r.pushed(ctx, push); done || err != nil {
		return err
	}
	if err := r.checkFastForward(ctx, push); err != nil {
		return err
	}
	c, err := r.mirror.toOrigin(ctx, git("push", "--porcelain", "--no-verify",
		fmt.Sprintf("--force-with-lease=%s:%s", ref, push.Expect), "origin", fmt.Sprintf("%s:%s", push.Commit, ref)))
	if err != nil {
		return err
	}
	out, pushErr := r.output(ctx, c)
	var failed *commandError
	if !errors.As(pushErr, &failed) {
		return pushErr
	}
	// The reply may have been lost, or someone may have got in first.
	if done, err := r.pushed(ctx, push); done || errors.Is(err, ErrLeaseLost) {
		return err
	}
	reason := rejection.FindStringSubmatch(out)
	if reason == nil {
		return classify(pushErr)
	}
	kind, words := ErrRefused, c.redact(reason[1])+remoteWords(failed.stderr)
	if remoteTrouble.MatchString(words) && !strings.Contains(words, "exists; cannot create") {
		kind = ErrUnreachable
	}
	return fmt.Errorf("%w: %s", kind, words)
}

// pushed reports whether the branch holds the commit. If not, the lease must still stand.
func (r *Repo) pushed(ctx context.Context, push Push) (bool, error) {
	branches, err := r.mirror.RemoteBranches(ctx, push.Branch)
	if err != nil {
		return false, err
	}
	head := branches[push.Branch]
	switch head {
	case push.Commit:
		return true, nil
	case push.Expect:
		return false, nil
	case "":
		return false, fmt.Errorf("%w: it was deleted", ErrLeaseLost)
	}
	// Someone may have built on our own earlier push.
	if err := r.mirror.Ensure(ctx, head); err != nil {
		return false, err
	}
	if held, err := r.IsAncestor(ctx, push.Commit, head); held || err != nil {
		return held, err
	}
	return false, fmt.Errorf("%w: it is at %s", ErrLeaseLost, head.Short())
}

// checkFastForward is needed because git takes a lease as leave to rewrite.
func (r *Repo) checkFastForward(ctx context.Context, push Push) error {
	if push.Expect == "" {
		return nil
	}
	if err := r.mirror.Ensure(ctx, push.Expect); err != nil {
		return err
	}
	forward, err := r.IsAncestor(ctx, push.Expect, push.Commit)
	if err == nil && !forward {
		return fmt.Errorf("%s does not descend from %s, and drover never rewrites a branch", push.Commit.Short(), push.Expect.Short())
	}
	return err
}

// remoteWords returns what the server printed, each line after a line break.
func remoteWords(stderr string) string {
	var words strings.Builder
	for line := range strings.Lines(stderr) {
		if text, ok := strings.CutPrefix(line, "remote:"); ok && strings.TrimSpace(text) != "" {
			words.WriteString("\n" + strings.TrimSpace(text))
		}
	}
	return words.String()
}
