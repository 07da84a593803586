package git

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/testkit/gitrepo"
	"github.com/drover/drover/internal/testkit/parts"
)

func (w worker) bundle(change Change) []byte {
	w.t.Helper()
	var bundle bytes.Buffer
	require.NoError(w.t, w.repo.WriteBundle(w.t.Context(), change, &bundle))
	return bundle.Bytes()
}

func (w worker) receive(from worker, change Change) Change {
	w.t.Helper()
	loaded, err := w.repo.LoadBundle(w.t.Context(), bytes.NewReader(from.bundle(change)))
	require.NoError(w.t, err)
	require.Equal(w.t, change, loaded)
	return loaded
}

func TestAChangeTravelsToAFreshWorker(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1"})
	w := newWorker(t, At(origin.Dir))
	unchanged := w.fetch("main")
	edited := w.edited(unchanged, files{"a": "2"})
	unpushed := w.commit(edited)
	origin.Commit("Base moves", files{"b": "1"})
	moved := w.fetch("main").Base
	merged, err := w.repo.Merge(t.Context(), unpushed, moved)
	require.NoError(t, err)

	for name, change := range map[string]Change{
		"the base's own tree": unchanged,
		"an edit":             edited,
		"an unpushed parent":  {Base: edited.Base, Parents: []Hash{unpushed}, Tree: edited.Tree},
		"two parents":         {Base: moved, Parents: []Hash{unpushed, moved}, Tree: merged.Tree},
	} {
		other := newWorker(t, At(origin.Dir))
		other.receive(w, change)
		assert.Equal(t, w.read(change.Tree, "a"), other.read(change.Tree, "a"), name)
		assert.Equal(t, w.commit(change), other.commit(change), name)
	}

	file := filepath.Join(t.TempDir(), "change.bundle")
	require.NoError(t, os.WriteFile(file, w.bundle(edited), 0o600))
	origin.Git("fetch", file, "change")
	assert.Equal(t, "2", origin.Git("show", "FETCH_HEAD:a"), "plain git reads the bundle")
}

func TestDamagedBundlesAreRefused(t *testing.T) {
	t.Parallel()
	origin := gitrepo.New(t, files{"a": "1"})
	w := newWorker(t, At(origin.Dir))
	bundle := string(w.bundle(w.edited(w.fetch("main"), files{"a": "2"})))
	for _, bad := range []string{"", strings.Repeat("prose ", 50), bundle[:len(bundle)-25], bundle[:130]} {
		_, err := newWorker(t, At(origin.Dir)).repo.LoadBundle(t.Context(), strings.NewReader(bad))
		assert.ErrorContains(t, err, "bundle")
	}
}

func TestMerge(t *testing.T) {
	t.Parallel()
	const example = "<<<<<<< an example\n=======\n>>>>>>> in the docs\n"
	origin := gitrepo.New(t, files{"é a": "1\n", "doc": example, "gone": "1\n", ".gitattributes": "* merge=union\n"})
	w := newWorker(t, At(origin.Dir))
	start := w.fetch("main")
	origin.Remove("gone")
	origin.Commit("Base moves", files{"é a": "theirs\n"})
	base := w.fetch("main").Base

	clean, err := w.repo.MergeChange(t.Context(), w.edited(start, files{"doc": example + "Title\n=======\n"}), base)
	require.NoError(t, err)
	assert.Empty(t, clean.Conflicts)
	assert.Equal(t, map[string]Status{"doc": Modified}, w.changed(base, clean.Tree))
	marked, err := w.repo.ConflictMarkers(t.Context(), base, clean.Tree)
	require.NoError(t, err)
	assert.Empty(t, marked)

	conflicted, err := w.repo.MergeChange(t.Context(), w.edited(start, files{"é a": "ours\n", "gone": "2\n"}), base)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"é a", "gone"}, conflicted.Conflicts)
	marked, err = w.repo.ConflictMarkers(t.Context(), base, conflicted.Tree)
	require.NoError(t, err)
	assert.Equal(t, []string{"é a"}, marked)

	common, err := w.repo.MergeBase(t.Context(), w.commit(start), base)
	require.NoError(t, err)
	assert.Equal(t, start.Base, common)
}

func TestSignedCommits(t *testing.T) {
	home, err := os.MkdirTemp("", "keys") // short, for gpg-agent's socket
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(home)) })
	t.Setenv("GNUPGHOME", home)
	run := func(t *testing.T, program string, args ...string) {
		out, err := exec.CommandContext(t.Context(), parts.Program(t, program), args...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	verify := func(t *testing.T, signing Signing) {
		origin := gitrepo.New(t, nil)
		w := newWorker(t, At(origin.Dir))
		commit := commitOf(w.fetch("main"))
		commit.Signing = signing
		signed, err := w.repo.Commit(t.Context(), commit)
		require.NoError(t, err)
		require.NoError(t, w.repo.Push(t.Context(), Push{Commit: signed, Branch: "signed"}))
		run(t, "git", "-C", origin.Dir, "-c", "gpg.ssh.allowedSignersFile="+home+"/signers", "verify-commit", "signed")
	}
	t.Run("ssh", func(t *testing.T) {
		run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home+"/key")
		keys := gitrepo.At(t, home)
		keys.Write(files{"signers": "bot@example.com " + keys.Read("key.pub")})
		verify(t, Signing{Format: SignSSH, Key: home + "/key"})
	})
	t.Run("openpgp", func(t *testing.T) {
		run(t, "gpg", "--batch", "--passphrase", "", "--quick-generate-key", "bot@example.com", "ed25519")
		defer run(t, "gpgconf", "--kill", "gpg-agent")
		verify(t, Signing{Format: SignOpenPGP, Key: "bot@example.com"})
	})
}
