package redact_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/drover/drover/internal/redact"
)

var installationToken = "ghs_" + "12345_" + strings.Repeat("aB-", 9) + "." + strings.Repeat("c", 40) + "." + strings.Repeat("D", 30)

func TestString(t *testing.T) {
	r := redact.New("", "true", " hunter22\n", "abcdefgh", "efghijkl", `p@ss "w/rd" <&>`)
	for text, want := range map[string]string{
		"it is true":                        "it is true",
		"a hunter22, hunter2":               "a [REDACTED], hunter2",
		"(abcdefghijkl)":                    "([REDACTED])",
		`{"v":"p@ss \"w/rd\" <&>"}`:         `{"v":"[REDACTED]"}`,
		"use " + installationToken + ". Ok": "use [REDACTED]. Ok",
		"laughs_a_lot ghp_short":            "laughs_a_lot ghp_short",
	} {
		assert.Equal(t, want, r.String(text))
	}
	assert.Equal(t, redact.Mask, (*redact.Redactor)(nil).String(installationToken))
}

func TestNoEncodingSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[a-z][ -~é\n]{10,40}[a-z]`).Draw(t, "secret")
		r := redact.New(secret)
		quoted, err := json.Marshal(secret)
		require.NoError(t, err)
		for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])} {
			assert.Equal(t, "\x00"+redact.Mask+"\x00", r.String("\x00"+form+"\x00"))
		}
		around := rapid.StringMatching(`[A-Z]{0,5}`)
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			left := strings.Replace(r.String(encoding.EncodeToString([]byte(before+secret+after))), redact.Mask, "", 1)
			// What is left encodes the surroundings, and a few bits at each edge of the secret.
			assert.LessOrEqual(t, len(strings.TrimRight(left, "=")), (len(before)+len(after))*4/3+2)
		}
	})
}

func streamed(t require.TestingT, r *redact.Redactor, text string, next func() int) string {
	var out strings.Builder
	w := r.Writer(&out)
	for text != "" {
		n := min(next(), len(text))
		_, err := io.WriteString(w, text[:n])
		require.NoError(t, err)
		text = text[n:]
	}
	require.NoError(t, w.Close())
	return out.String()
}

func TestWritesMaySplitAnywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A tiny alphabet makes secrets overlap each other and themselves.
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ag]{6,9}`), 1, 3).Draw(t, "secrets")
		piece := rapid.SampledFrom(append([]string{"a", "g", "gh", " ", ".", "\n", "ghs_", "github_pat_", installationToken}, secrets...))
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
		r := redact.New(secrets...)

		got := streamed(t, r, text, func() int { return rapid.IntRange(1, 12).Draw(t, "size") })

		assert.Equal(t, r.String(text), got)
		for _, secret := range append(secrets, installationToken) {
			assert.NotContains(t, got, secret)
		}
	})
}

func FuzzBytewiseWrites(f *testing.F) {
	f.Add("aaaaaa", "aaaaaaa gh")
	f.Add("hunter22", "x"+installationToken+"..hunter22")
	f.Fuzz(func(t *testing.T, secret, text string) {
		r, text := redact.New(secret), text[:min(len(text), 1000)]
		assert.Equal(t, r.String(text), streamed(t, r, text, func() int { return 1 }))
	})
}

func TestASecretIsMaskedWhereverItFallsInALargeWrite(t *testing.T) {
	r := redact.New("hunter22")
	for _, secret := range []string{"hunter22", installationToken} {
		for _, before := range []int{1, 3, 4, 7, 30} {
			filler := strings.Repeat(" ", 64<<10-before)
			assert.True(t, r.String(filler+secret+filler) == filler+redact.Mask+filler, "%d bytes of %s", before, secret)
		}
	}
}

func TestOnlyAPossibleSecretIsHeldBack(t *testing.T) {
	var out strings.Builder
	w := redact.New("hunter22").Writer(&out)
	_, err := io.WriteString(w, "first line\nthe hunt")
	require.NoError(t, err)
	assert.Equal(t, "first line\nthe ", out.String())
	require.NoError(t, w.Close())
	assert.Equal(t, "first line\nthe hunt", out.String())
}

func BenchmarkWriter(b *testing.B) {
	chunk := []byte(strings.Repeat(`{"type":"assistant","text":"running through the tests again"}`+"\n", 500))
	w := redact.New("sk-ant-made-up-key-0123456789", "another-secret-value").Writer(io.Discard)
	b.SetBytes(int64(len(chunk)))
	for b.Loop() {
		_, err := w.Write(chunk)
		require.NoError(b, err)
	}
}
