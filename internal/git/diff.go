package git

import (
	"context"
	"io"
	"strconv"
	"strings"
)

// Status says what happened to a file.
type Status string

// What can happen to a file. A new mode or type counts as Modified.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
	Renamed  Status = "renamed"
)

var statusOfLetter = map[byte]Status{'A': Added, 'M': Modified, 'T': Modified, 'D': Deleted, 'R': Renamed}

// FileChange is one file's difference between two trees. The side on which the
// file is absent has ModeAbsent and a hash of zeros.
type FileChange struct {
	Status  Status `json:"status"`
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"` // of a rename
	Mode    Mode   `json:"mode"`
	OldMode Mode   `json:"old_mode"`
	Blob    Hash   `json:"blob"`
	OldBlob Hash   `json:"old_blob"`
	Added   int    `json:"added"`   // lines
	Deleted int    `json:"deleted"` // lines
}

// Paths returns the path, after the old one if the file was renamed.
func (c FileChange) Paths() []string {
	if c.Status == Renamed {
		return []string{c.OldPath, c.Path}
	}
	return []string{c.Path}
}

// Changed lists the files that differ between two trees, finding renames.
func (r *Repo) Changed(ctx context.Context, from, to Hash) ([]FileChange, error) {
	return r.diffTree(ctx, from, to, "--find-renames", "--numstat")
}

// differences is Changed without renames or counts, so it reads no blob.
func (r *Repo) differences(ctx context.Context, from, to Hash) ([]FileChange, error) {
	return r.diffTree(ctx, from, to, "--no-renames")
}

func (r *Repo) diffTree(ctx context.Context, from, to Hash, options ...string) ([]FileChange, error) {
	out, err := r.ask(ctx, git(append([]string{"diff-tree", "-r", "-z", "--raw"}, options...)...), from, to)
	if err != nil {
		return nil, err
	}
	var changes []FileChange
	records := splitNUL(out)
	for len(records) > 0 && strings.HasPrefix(records[0], ":") {
		fields := strings.Fields(records[0][1:])
		change := FileChange{
			OldMode: Mode(fields[0]), Mode: Mode(fields[1]), OldBlob: Hash(fields[2]), Blob: Hash(fields[3]),
			Status: statusOfLetter[fields[4][0]],
		}
		if change.Status == Renamed {
			change.OldPath, records = records[1], records[1:]
		}
		change.Path, records = records[1], records[2:]
		changes = append(changes, change)
	}
	// The counts follow, in the same order. A binary file's are dashes, and so zero.
	for i := 0; len(records) > 0; i++ {
		counts := strings.SplitN(records[0], "\t", 3)
		changes[i].Added, _ = strconv.Atoi(counts[0])
		changes[i].Deleted, _ = strconv.Atoi(counts[1])
		records = records[1:]
		if changes[i].Status == Renamed {
			records = records[2:]
		}
	}
	return changes, nil
}

// Diff streams the unified diff between two trees.
func (r *Repo) Diff(ctx context.Context, from, to Hash, w io.Writer) error {
	if err := checkHashes(from, to); err != nil {
		return err
	}
	return r.stream(ctx, git("diff-tree", "-r", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", string(from), string(to)), w)
}
