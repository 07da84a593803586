package proof

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// madeUp returns random-looking letters and digits, so that no secret is in the source.
func madeUp(seed string, length int) string {
	var text string
	for len(text) < length {
		sum := sha256.Sum256([]byte(seed + text))
		text += strings.NewReplacer("+", "", "/", "").Replace(base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	return text[:length]
}

func token(seed string) string { return "ghp" + "_" + madeUp(seed, 36) }

func TestScanSecrets(t *testing.T) {
	t.Parallel()
	known := madeUp("known", 20)
	pem := fmt.Sprintf("-----BEGIN %[1]s-----\n%s\n%s\n-----END %[1]s-----\n", "RSA PRIVATE"+" KEY", madeUp("a", 64), madeUp("b", 64))
	f := newFixture(t, files{"fixture.txt": token("old") + "\n", "moved.txt": token("moved") + "\n"})
	lines := windowBytes/2 - 10 // so that the token lies across two windows
	tree := f.commit(f.base, files{
		"fixture.txt":    "a new line\n" + token("old") + "\n" + token("new") + "\n",
		"moved.txt":      deleted,
		"elsewhere.txt":  token("moved") + "\n",
		"allowed.go":     "package a\n\nvar k = \"" + token("inline") + "\" // gitleaks:allow\n",
		".gitleaks.toml": "[allowlist]\npaths = ['.*']\n# " + token("config") + "\n",
		".gitattributes": "* -diff\n",
		"binary":         "\x00 " + token("binary") + " \x00",
		"big":            strings.Repeat("x\n", lines) + token("big") + "\n" + strings.Repeat("x\n", lines) + token("later") + "\n",
		"key":            "\n" + pem,
		"notes é.md":     "test\nthe model's is " + known + ".\n",
		"yarn.lock":      "api_key = \"" + madeUp("checksum", 32) + "\"\n",
		"settings.ini":   "api_key = \"" + madeUp("generic", 32) + "\"\n",
	})

	leaks, err := ScanSecrets(t.Context(), f.repo, f.base, tree, []string{known + "\n", "", "test"})

	require.NoError(t, err)
	assert.Equal(t, []Leak{
		{".gitleaks.toml", 3, "github-pat"},
		{"allowed.go", 3, "github-pat"},
		{"big", lines + 1, "github-pat"},
		{"big", 2*lines + 2, "github-pat"},
		{"binary", 1, "github-pat"},
		{"fixture.txt", 3, "github-pat"},
		{"key", 2, "private-key"},
		{"notes é.md", 2, KnownSecretRule},
		{"settings.ini", 1, guessingRule},
	}, leaks)
}

func TestASecretOnAnUnendedLastLine(t *testing.T) {
	t.Parallel()
	found := suspects{}
	require.NoError(t, found.scan(t.Context(), "f", "a\nb\n"+token("last"), 1, nil))
	assert.Equal(t, []Leak{{"f", 3, "github-pat"}}, found.leaks())
}

func TestACancelledScanIsAnError(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, suspects{}.scan(ctx, "f", token("unseen"), 1, nil), context.Canceled)
}
