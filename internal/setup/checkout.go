package setup

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// checkout is the operator's own, so git reads it under their settings.
type checkout struct {
	root string
	// files are the tracked ones.
	files []string
}

func openCheckout(ctx context.Context, dir string) (checkout, error) {
	c := checkout{root: dir}
	if !onPath("git") {
		return c, errors.New("git is not on PATH; install it")
	}
	if c.root = c.ask(ctx, "rev-parse", "--show-toplevel"); c.root == "" {
		absolute, _ := filepath.Abs(dir)
		return c, fmt.Errorf("%s is in no git checkout that git will read; run this in a clone of your repository", absolute)
	}
	c.files = strings.Split(c.ask(ctx, "ls-files", "-z"), "\x00")
	return c, nil
}

// ask returns git's answer, which is empty if it has none.
func (c checkout) ask(ctx context.Context, args ...string) string {
	output, _ := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", c.root}, args...)...).Output()
	return strings.TrimSuffix(string(output), "\n")
}
