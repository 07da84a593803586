package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// Change is a piece of work as a value.
type Change struct {
	// Base is the commit of the base branch that Tree is diffed against. It must be on the remote.
	Base Hash `json:"base"`
	// Parents are those that the next commit will have. They need not be on the remote.
	Parents []Hash `json:"parents"`
	Tree    Hash   `json:"tree"`
}

var (
	ownIdentity = Identity{Name: "drover", Email: "drover@localhost"}
	carrierTime = time.Unix(946684800, 0)
)

const (
	carrierSubject = "drover change"
	bundleHeader   = "# v2 git bundle\n-%s\n%s refs/heads/change\n\n"
)

// Unchanged returns the change that does nothing to a base commit.
func (r *Repo) Unchanged(ctx context.Context, base Hash) (Change, error) {
	tree, err := r.TreeOf(ctx, base)
	return Change{Base: base, Parents: []Hash{base}, Tree: tree}, err
}

// Carrier returns a commit that stands for a change: the same on any machine,
// and descended from the change's base and parents. It is never pushed.
func (r *Repo) Carrier(ctx context.Context, change Change) (Hash, error) {
	message := carrierSubject + "\n\n" + string(change.Base)
	for _, parent := range change.Parents {
		message += "\n" + string(parent)
	}
	parents := change.Parents
	if !slices.Contains(parents, change.Base) {
		parents = slices.Concat(parents, []Hash{change.Base})
	}
	return r.Commit(ctx, NewCommit{Tree: change.Tree, Parents: parents, Message: message, Author: ownIdentity, Time: carrierTime})
}

// WriteBundle writes a change as a git bundle that needs only the change's
// base. To carry a commit that is not yet pushed, make it a parent.
func (r *Repo) WriteBundle(ctx context.Context, change Change, w io.Writer) error {
	carrier, err := r.Carrier(ctx, change)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, bundleHeader, change.Base, carrier); err != nil {
		return err
	}
	pack := git("pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--threads=1", "--stdout")
	return r.stream(ctx, pack.withInput(fmt.Sprintf("%s\n^%s\n", carrier, change.Base)), w)
}

// LoadBundle reads what WriteBundle wrote, fetching the base if need be.
func (r *Repo) LoadBundle(ctx context.Context, bundle io.Reader) (Change, error) {
	header := make([]byte, len(fmt.Sprintf(bundleHeader, zeroHash, zeroHash)))
	if _, err := io.ReadFull(bundle, header); err != nil {
		return Change{}, fmt.Errorf("reading a change's bundle: %w", err)
	}
	var base, carrier Hash
	if _, err := fmt.Sscanf(string(header), bundleHeader, &base, &carrier); err != nil {
		return Change{}, fmt.Errorf("not the bundle of a change: %w", err)
	}
	if err := r.mirror.Ensure(ctx, base); err != nil {
		return Change{}, err
	}
	if err := r.loadPack(ctx, bundle); err != nil {
		return Change{}, fmt.Errorf("reading a change's bundle: %w", err)
	}
	info, err := r.ReadCommit(ctx, carrier)
	if err != nil {
		return Change{}, err
	}
	parents, ok := strings.CutPrefix(info.Message, carrierSubject+"\n\n"+string(base))
	if !ok {
		return Change{}, errors.New("not the bundle of a change: it holds some other commit")
	}
	change := Change{Base: base, Tree: info.Tree}
	for _, parent := range strings.Fields(parents) {
		change.Parents = append(change.Parents, Hash(parent))
	}
	return change, nil
}

// loadPack goes through a file, so that it can run again after the mirror is healed.
func (r *Repo) loadPack(ctx context.Context, pack io.Reader) error {
	spool, err := os.CreateTemp(r.dir, "pack-")
	if err != nil {
		return err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	if _, err := io.Copy(spool, pack); err != nil {
		return err
	}
	c := git("index-pack", "--stdin", "--fix-thin")
	c.stdin = spool
	_, err = r.output(ctx, c)
	return err
}
