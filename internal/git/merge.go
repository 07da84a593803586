package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"time"
)

// Merged is the outcome of a merge.
type Merged struct {
	// Tree holds conflict markers where text conflicted.
	Tree Hash
	// Conflicts is empty for a clean merge. It also names conflicts that leave
	// no marker, such as an edit to a deleted file.
	Conflicts []string
}

// Merge merges two commits without a work tree.
func (r *Repo) Merge(ctx context.Context, ours, theirs Hash) (Merged, error) {
	out, err := r.ask(ctx, git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages").
		// Guessing that a folder was renamed moves files unasked, or gives a conflict that names no file.
		withSettings(setting{"merge.directoryRenames", "false"}), ours, theirs)
	records := splitNUL(out)
	var failed *commandError
	if conflicted := errors.As(err, &failed) && failed.exit.ExitCode() == 1 && len(records) > 1; err != nil && !conflicted {
		return Merged{}, err
	}
	return Merged{Tree: Hash(records[0]), Conflicts: records[1:]}, nil
}

// Stack returns a commit that holds base with each head merged in turn, less those that conflict. It is never pushed.
func (r *Repo) Stack(ctx context.Context, base Hash, heads []Hash) (Hash, error) {
	for _, head := range heads {
		merged, err := r.Merge(ctx, head, base)
		if err == nil && len(merged.Conflicts) == 0 {
			base, err = r.Commit(ctx, NewCommit{Tree: merged.Tree, Parents: []Hash{base}, Message: "Ahead in the lane", Author: ownIdentity, Time: time.Now()})
		}
		if err != nil {
			return "", err
		}
	}
	return base, nil
}

// MergeChange merges a change with a newer commit of its base branch.
func (r *Repo) MergeChange(ctx context.Context, change Change, base Hash) (Merged, error) {
	carrier, err := r.Carrier(ctx, change)
	if err != nil {
		return Merged{}, err
	}
	return r.Merge(ctx, carrier, base)
}

// A line of equals signs is left out, since it also underlines headings.
var markerLine = regexp.MustCompile(`^(<{7}|>{7})( |$)`)

// ConflictMarkers names the files of tree that hold more conflict markers than they did in base.
func (r *Repo) ConflictMarkers(ctx context.Context, base, tree Hash) ([]string, error) {
	changes, err := r.Changed(ctx, base, tree)
	if err != nil {
		return nil, err
	}
	type side struct{ change, weight int }
	var sides []side
	var blobs []Hash
	for i, change := range changes {
		if !change.Mode.Regular() || change.Added == 0 {
			continue
		}
		sides, blobs = append(sides, side{i, 1}), append(blobs, change.Blob)
		if change.OldMode.Regular() {
			sides, blobs = append(sides, side{i, -1}), append(blobs, change.OldBlob)
		}
	}
	gained := make([]int, len(changes))
	err = r.ReadBlobs(ctx, blobs, func(i int, content io.Reader) error {
		count, err := countMarkers(content)
		gained[sides[i].change] += sides[i].weight * count
		return err
	})
	if err != nil {
		return nil, err
	}
	var paths []string
	for i, change := range changes {
		if gained[i] > 0 {
			paths = append(paths, change.Path)
		}
	}
	return paths, nil
}

func countMarkers(content io.Reader) (int, error) {
	lines := bufio.NewReader(content)
	count, midLine := 0, false
	for {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return count, nil
		}
		if err != nil {
			return 0, err
		}
		if !midLine && markerLine.Match(line) {
			count++
		}
		midLine = more
	}
}
