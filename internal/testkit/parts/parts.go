// Package parts finds the real programs and packages that tests run against.
package parts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	// noSkipEnv turns a missing part into a failure. CI sets it.
	noSkipEnv = "DROVER_TEST_NO_SKIP"
	// skipsEnv names a file that gets a line for each skip, for `make test` to print.
	skipsEnv = "DROVER_TEST_SKIPS"
	// nodeModulesEnv names the node_modules folder that holds the npm packages.
	nodeModulesEnv = "DROVER_TEST_NODE_MODULES"
)

// Missing skips the test for want of a part, or fails it where skips are forbidden.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	what := fmt.Sprintf(format, args...)
	if os.Getenv(noSkipEnv) != "" {
		t.Fatalf("needs %s, and %s forbids skipping", what, noSkipEnv)
	}
	if list, err := os.OpenFile(os.Getenv(skipsEnv), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = fmt.Fprintf(list, "SKIPPED %s: needs %s\n", t.Name(), what)
		_ = list.Close()
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s on PATH", name)
	}
	return path
}

// NodeModule returns the folder of an npm package.
func NodeModule(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv(nodeModulesEnv)
	dir := filepath.Join(root, name)
	if _, err := os.Stat(dir); root == "" || err != nil {
		Missing(t, "npm's %s under $%s", name, nodeModulesEnv)
	}
	return dir
}
