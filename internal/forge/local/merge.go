package local

import (
	"context"
	"strings"

	"github.com/drover/drover/internal/forge"
)

// Merge implements forge.Forge.
func (f *Forge) Merge(ctx context.Context, request forge.MergeRequest) (result forge.MergeResult, err error) {
	err = f.updatePull(ctx, request.Number, func(s *state, p *pull) error {
		var settled bool
		if result, settled, err = request.Settled(p.public(request.Number)); settled {
			return err
		}
		base, err := f.BranchHead(ctx, p.Base)
		if err != nil {
			return err
		}
		message := request.Title
		if message == "" {
			message = p.Title
		}
		message = strings.TrimSpace(message+"\n\n"+request.Message) + "\n"
		if result.Commit, err = f.combine(ctx, request.Method, base, p.Head, message); err != nil {
			return err
		}
		// Saved first, so that after a crash the next reader can tell whether it landed.
		p.Landing, p.MergedBy = result.Commit, f.login
		if err := f.save(s); err != nil {
			return err
		}
		if _, err := f.git(ctx, "update-ref", branchPrefix+p.Base, result.Commit, base); err != nil {
			return err
		}
		return f.settleLanding(ctx, p)
	})
	return result, err
}

func (f *Forge) settleLanding(ctx context.Context, p *pull) error {
	if p.Merged || p.Landing == "" {
		return nil
	}
	_, err := f.git(ctx, "merge-base", "--is-ancestor", p.Landing, branchPrefix+p.Base)
	if saidNo(err) {
		p.Landing, p.MergedBy = "", ""
		return nil
	}
	if err == nil {
		p.Merged, p.Closed = true, true
		p.touch()
	}
	return err
}

// combine returns the commit that base should move to.
func (f *Forge) combine(ctx context.Context, method forge.MergeMethod, base, head, message string) (string, error) {
	switch method {
	case forge.MergeCommit:
		return f.commitMerged(ctx, base, head, message, "-p", base, "-p", head)
	case forge.Rebase:
		return f.replay(ctx, base, head)
	default:
		return f.commitMerged(ctx, base, head, message, "-p", base)
	}
}

// replay puts each commit of the branch on base, with the tree it has when merged there.
func (f *Forge) replay(ctx context.Context, base, head string) (string, error) {
	commits, err := f.git(ctx, "rev-list", "--reverse", "--first-parent", base+".."+head)
	if err != nil {
		return "", err
	}
	tip := base
	for commit := range strings.FieldsSeq(commits) {
		message, err := f.git(ctx, "log", "-1", "--no-show-signature", "--format=%B", commit)
		if err != nil {
			return "", err
		}
		if tip, err = f.commitMerged(ctx, base, commit, message, "-p", tip); err != nil {
			return "", err
		}
	}
	return tip, nil
}

func (f *Forge) commitMerged(ctx context.Context, base, head, message string, parents ...string) (string, error) {
	tree, err := f.git(ctx, "merge-tree", "--write-tree", base, head)
	if saidNo(err) {
		return "", &forge.NotMergeable{Why: forge.WhyConflict, Reason: "the branch conflicts with its base"}
	}
	if err != nil {
		return "", err
	}
	return f.gitWithInput(ctx, message, append([]string{"commit-tree", tree}, parents...)...)
}

// LeaveQueue implements forge.Forge. There is no merge queue.
func (f *Forge) LeaveQueue(context.Context, int) error { return nil }
