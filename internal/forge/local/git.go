package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const branchPrefix = "refs/heads/"

func (f *Forge) git(ctx context.Context, args ...string) (string, error) {
	return f.gitWithInput(ctx, "", args...)
}

func (f *Forge) gitWithInput(ctx context.Context, input string, args ...string) (string, error) {
	options := []string{"-C", f.options.Repo, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "user.name=" + f.login, "-c", "user.email=" + f.login + "@localhost"}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	// GIT_DIR and its kin would point git at another repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	cmd.Stdin = strings.NewReader(input)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(complaint.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// saidNo reports whether git ran and answered a question in the negative.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}
