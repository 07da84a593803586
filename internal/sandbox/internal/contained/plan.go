package contained

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/sandbox/internal/toolchain"
)

// Access is what a sandbox may do with a bind.
type Access int

const (
	// ReadOnly shows Host.
	ReadOnly Access = iota
	// Program is ReadOnly for something that a backend may copy, if it can't mount it.
	Program
	// Writable shares Host.
	Writable
	// Overlay shows Host, and sends writes to the plan's Upper folder.
	Overlay
	// Hidden covers Inside with an empty folder.
	Hidden
)

// Bind puts one of the worker's paths in a sandbox.
type Bind struct {
	Host, Inside string
	Access       Access
}

// Plan is what a backend needs to boot one sandbox.
type Plan struct {
	ID, Owner string
	// Scratch is a private folder that is removed with the sandbox.
	Scratch string
	// Shared are the binds that every sandbox and service of the kind has, and Own the attempt's.
	Shared, Own []Bind
}

// Upper is the folder that takes an overlay's writes.
func (p Plan) Upper() string { return filepath.Join(p.Scratch, "upper") }

// Work is the folder that an overlay needs beside Upper.
func (p Plan) Work() string { return filepath.Join(p.Scratch, "work") }

// Accounts writes a user database in which these ids have names, as git and
// PostgreSQL insist, and returns its binds.
func (p Plan) Accounts(uid, gid int) ([]Bind, error) {
	var binds []Bind
	for name, text := range map[string]string{
		"passwd": fmt.Sprintf("drover:x:%d:%d::%s:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n", uid, gid, HomePath),
		"group":  fmt.Sprintf("drover:x:%d:\nnogroup:x:65534:\n", gid),
	} {
		bind, err := p.Etc(name, text)
		if err != nil {
			return nil, err
		}
		binds = append(binds, bind)
	}
	return binds, nil
}

// Etc writes a file for the sandbox's /etc, and returns its bind.
func (p Plan) Etc(name, text string) (Bind, error) {
	bind := Bind{Host: filepath.Join(p.Scratch, name), Inside: "/etc/" + name}
	if err := os.WriteFile(bind.Host, []byte(text), 0o600); err != nil {
		return Bind{}, err
	}
	return bind, os.Chmod(bind.Host, 0o644) // whatever the umask, since a service may be another user
}

// Ordered joins lists of binds, each folder before what it holds. Of two at one place, the later stands.
func Ordered(lists ...[]Bind) []Bind {
	binds := slices.Concat(lists...)
	slices.Reverse(binds)
	slices.SortStableFunc(binds, func(a, b Bind) int { return strings.Compare(a.Inside, b.Inside) })
	return slices.CompactFunc(binds, func(a, b Bind) bool { return a.Inside == b.Inside })
}

func (k *Kind) sharedBinds() []Bind {
	binds := []Bind{{Host: k.self, Inside: SelfPath, Access: Program}}
	// An upgrade may have removed part of the toolchain since the worker started.
	present := slices.DeleteFunc(slices.Clone(k.base.Shown), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	for _, path := range slices.Concat(present, k.options.Mounts) {
		binds = append(binds, k.show(Bind{Host: path, Inside: filepath.Clean(path)})...)
	}
	return binds
}

// show returns the bind, and covers for the home and data directories if it holds them.
func (k *Kind) show(bind Bind) []Bind {
	binds := []Bind{bind}
	source := resolved(bind.Host)
	for _, private := range []string{resolved(k.home), resolved(k.options.DataDir)} {
		if _, err := os.Stat(private); err == nil && toolchain.Within(private, source) {
			binds = append(binds, Bind{Inside: filepath.Join(bind.Inside, strings.TrimPrefix(private, source)), Access: Hidden})
		}
	}
	return binds
}

func ownBinds(layout sandbox.Layout) []Bind {
	binds := []Bind{
		{Host: layout.Workspace, Inside: WorkspacePath, Access: Writable},
		{Host: layout.Home, Inside: HomePath, Access: Writable},
		{Host: layout.Exchange, Inside: ExchangePath, Access: Writable},
	}
	for _, mount := range layout.Mounts {
		binds = append(binds, Bind{Host: mount.Host, Inside: mount.Inside})
	}
	return binds
}

// program returns the binds for the worker's copy of a program, and its path
// inside. It has a place of its own, so it never shadows an image's files. If
// the worker has no such program, the sandbox still may.
func (k *Kind) program(name string) ([]Bind, string) {
	path, err := exec.LookPath(name)
	if err != nil || !filepath.IsAbs(path) {
		return nil, ""
	}
	path = resolved(path)
	root := toolchain.ProgramRoot(path, resolved(k.home))
	if slices.Contains([]string{"/usr", "/usr/local"}, root) {
		root = path
	}
	place := filepath.Join(programPath, filepath.Base(root))
	return k.show(Bind{Host: root, Inside: place, Access: Program}), place + strings.TrimPrefix(path, root)
}
