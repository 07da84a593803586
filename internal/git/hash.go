package git

import (
	"fmt"
	"regexp"
	"strings"
)

// Hash is the full SHA-1 name of a commit, tree or blob. A commit may stand
// wherever a tree is asked for.
type Hash string

const zeroHash Hash = "0000000000000000000000000000000000000000"

var hashPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Short abbreviates a hash for people.
func (h Hash) Short() string { return string(h[:min(len(h), 12)]) }

// checkHashes keeps options and revision syntax out of git's arguments.
func checkHashes(hashes ...Hash) error {
	for _, h := range hashes {
		if !hashPattern.MatchString(string(h)) {
			return fmt.Errorf("%q is not a full git object name", h)
		}
	}
	return nil
}

func parseHash(out string, err error) (Hash, error) {
	if err != nil {
		return "", err
	}
	h := Hash(strings.TrimSpace(out))
	return h, checkHashes(h)
}

// badRef holds the rules of git-check-ref-format(1).
var badRef = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$`)

func checkRef(ref string) error {
	if !strings.HasPrefix(ref, "refs/") || badRef.MatchString(ref) {
		return fmt.Errorf("%q is not a valid name for a git branch or ref", strings.TrimPrefix(ref, branchPrefix))
	}
	return nil
}
