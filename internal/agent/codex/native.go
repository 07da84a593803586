package codex

import (
	"os/exec"
	"path/filepath"
)

// native returns the binary behind npm's launcher, or else the program as it
// is. The launcher needs Node, which a sandbox's image may lack, and would
// make Codex's own CPU time pass for a tool's.
func native(program string) string {
	found, err := exec.LookPath(program)
	if err != nil {
		return program
	}
	launcher, err := filepath.EvalSymlinks(found)
	if err != nil || filepath.Base(launcher) != "codex.js" {
		return program
	}
	// A global install nests the platform's package; a local one puts it alongside.
	for _, packages := range []string{"../../node_modules/@openai", "../../.."} {
		if binaries, _ := filepath.Glob(filepath.Join(launcher, packages, "codex-*/vendor/*/bin/codex")); len(binaries) == 1 {
			return binaries[0]
		}
	}
	return program
}
