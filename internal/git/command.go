// Package git moves changes between a remote, the artifact store and
// workspaces by calling the git program.
//
// A Mirror caches a remote. A Repo borrows its objects for the plumbing of one
// step, and makes Workspaces. No call runs a hook, a filter or anything else
// from a repository, or reads the user's git config.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// The least git is 2.38, which brought merge-tree --write-tree.
const leastMajor, leastMinor = 2, 38

const maxStderrBytes = 16 << 10

// CheckVersion says whether a git that is new enough is on PATH.
func CheckVersion(ctx context.Context) error {
	out, err := git("version").output(ctx)
	if err != nil {
		return fmt.Errorf("drover needs git %d.%d or later on PATH: %w", leastMajor, leastMinor, err)
	}
	var major, minor int
	if _, err := fmt.Sscanf(out, "git version %d.%d", &major, &minor); err != nil || slices.Compare([]int{major, minor}, []int{leastMajor, leastMinor}) < 0 {
		return fmt.Errorf("%w: found %q; install git %d.%d or later", ErrUnsupported, strings.TrimSpace(out), leastMajor, leastMinor)
	}
	return nil
}

var checkVersionOnce = sync.OnceValue(func() error { return CheckVersion(context.Background()) })

type setting struct{ key, value string }

var fixedSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", "false"},
	{"core.precomposeUnicode", "true"},
	{"core.quotePath", "false"},
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
}

// HOME is left out, and ~/.netrc and the user's ignore file with it.
var inheritedEnv = []string{
	"PATH", "TMPDIR", "GIT_EXEC_PATH", "SSH_AUTH_SOCK",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
	"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
}

var fixedEnv = []string{
	"LC_ALL=C", // errors are classified by their words
	"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1",
	"GIT_TERMINAL_PROMPT=0", "GIT_SSH_COMMAND=ssh -o BatchMode=yes",
	"GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1",
	"GIT_ALLOW_PROTOCOL=file:http:https:ssh",
}

// command is one call of the git program.
type command struct {
	args     []string
	dir      string
	env      []string
	settings []setting // passed by environment, where other users can't read them
	secrets  []string  // removed from error text
	stdin    io.ReadSeeker
	// warnings, if set, gets what git prints on standard error.
	warnings *string
}

func git(args ...string) command { return command{args: args} }

func (c command) withEnv(env ...string) command {
	c.env = slices.Concat(c.env, env)
	return c
}

func (c command) withSettings(settings ...setting) command {
	c.settings = slices.Concat(c.settings, settings)
	return c
}

func (c command) withInput(text string) command {
	c.stdin = strings.NewReader(text)
	return c
}

func inherit(names ...string) (env []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (c command) environment() []string {
	env := slices.Concat(inherit(inheritedEnv...), fixedEnv, c.env)
	settings := slices.Concat(fixedSettings, c.settings)
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
}

func (c command) stream(ctx context.Context, stdout io.Writer) error {
	cmd := exec.CommandContext(ctx, "git", c.args...)
	cmd.Dir, cmd.Env = c.dir, c.environment()
	if c.stdin != nil {
		if _, err := c.stdin.Seek(0, io.SeekStart); err != nil {
			return err
		}
		cmd.Stdin = c.stdin
	}
	out := &watchedWriter{w: stdout}
	stderr := &headBuffer{limit: maxStderrBytes}
	cmd.Stdout, cmd.Stderr = out, stderr
	// TERM to the group reaches git's helpers too, and lets each remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }

	err := cmd.Run()
	if c.warnings != nil {
		*c.warnings = string(stderr.data)
	}
	var exit *exec.ExitError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case out.err != nil:
		err = out.err
	case errors.As(err, &exit):
		return &commandError{verb: c.args[0], exit: exit, stderr: c.redact(strings.TrimSpace(string(stderr.data)))}
	}
	return fmt.Errorf("git %s: %w", c.args[0], err)
}

func (c command) redact(text string) string {
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

func (c command) output(ctx context.Context) (string, error) {
	var out bytes.Buffer
	err := c.stream(ctx, &out)
	return out.String(), err
}

// watchedWriter remembers whether it was written to, and why it failed: git
// itself only reports a broken pipe.
type watchedWriter struct {
	w       io.Writer
	written bool
	err     error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	w.written = true
	n, w.err = w.w.Write(p)
	return n, w.err
}

// headBuffer keeps the start of a stream and drops the rest.
type headBuffer struct {
	data  []byte
	limit int64
	seen  int64
}

func (b *headBuffer) Write(p []byte) (int, error) {
	b.seen += int64(len(p))
	b.data = append(b.data, p[:min(int64(len(p)), b.limit-int64(len(b.data)))]...)
	return len(p), nil
}

func splitNUL(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

func joinNUL(items []string) string { return strings.Join(items, "\x00") + "\x00" }
