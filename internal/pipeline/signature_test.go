package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// particulars draws what differs between two occurrences of one error, by placeholder.
func particulars(t *rapid.T) *strings.Replacer {
	at := time.Unix(rapid.Int64Range(1e9, 4e9).Draw(t, "time"), rapid.Int64Range(0, 999_999_999).Draw(t, "nanoseconds")).UTC()
	matching := func(pattern string) string { return rapid.StringMatching(pattern).Draw(t, pattern) }
	return strings.NewReplacer(
		"PATH", matching(`(/[a-zA-Z0-9_.-]{1,12}){1,6}`),
		"PID", fmt.Sprint(rapid.IntRange(1, 4_000_000).Draw(t, "pid")),
		"RFC3339", at.Format(time.RFC3339Nano),
		"GOLOG", at.Format("2006/01/02 15:04:05"),
		"DATE", at.Format(time.UnixDate),
		"HTTPDATE", at.Format(time.RFC1123),
		"KITCHEN", at.Format(time.Kitchen),
		"DURATION", time.Duration(rapid.Int64Range(1, 1e14).Draw(t, "duration")).String(),
		"ADDRESS", matching(`[0-9]{1,3}(\.[0-9]{1,3}){3}:[0-9]{2,5}`),
		"SHA", matching(`[0-9a-f]{40}`),
		"UUID", matching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
		"POINTER", matching(`0x[0-9a-f]{1,12}`),
		"REQUEST", matching(`req_[0-9][A-Za-z0-9]{20}`),
	)
}

var errorShapes = []string{
	"open PATH: too many open files",
	"open PATH: permission denied",
	"RFC3339 [PID] fork/exec PATH: resource temporarily unavailable",
	"GOLOG dial tcp ADDRESS: connection refused",
	"GOLOG dial tcp ADDRESS: no route to host",
	"DATE process PID was killed after DURATION",
	"the lock of pid PID expired at KITCHEN",
	"HTTPDATE: request REQUEST (trace UUID) failed with status 400",
	"HTTPDATE: request REQUEST (trace UUID) failed with status 409",
	"fatal: bad object SHA",
	"panic at POINTER in goroutine PID PATH:PID",
	"the agent exited with status 1: it printed no error",
	"the agent exited with status 137: it printed no error",
	strings.Repeat("a long preamble ", 20) + "PATH is a folder",
	strings.Repeat("a long preamble ", 20) + "PATH is missing",
}

func TestOccurrencesShareASignatureAndErrorsDoNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := particulars(t), particulars(t)
		seen := map[string]string{}
		for _, shape := range errorShapes {
			signature := Signature(StageBuild, Transient, first.Replace(shape))
			require.Equal(t, signature, Signature(StageBuild, Transient, second.Replace(shape)))
			require.Empty(t, seen[signature], "it is merged with %q", shape)
			seen[signature] = shape
		}
	})
}

func TestWhereALongErrorWasCutDoesNotHideARepeat(t *testing.T) {
	cut := func(path string) string { return Clip("open "+path+": "+strings.Repeat("some stack frame ", 100), 600) }
	assert.Equal(t, Normalize(cut("/tmp/a")), Normalize(cut("/tmp/a/longer/path")))
}

func FuzzSignature(f *testing.F) {
	for _, seed := range append(errorShapes, "", "\x1b[31mred\x1b[0m\x00\xff", strings.Repeat("é/", 3000)) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cause string) {
		// It becomes a search attribute, which a database must store as a short text.
		signature := Signature(StageAwaitingApproval, NonRetryable, cause)
		require.True(t, utf8.ValidString(signature))
		require.LessOrEqual(t, len(signature), 255)
		require.False(t, strings.ContainsAny(signature, "\x00\n\r\t\x1b"), "%q", signature)
		if len(cause) < MaxText/2 {
			require.Equal(t, Normalize(cause), Normalize("\x1b[31m"+cause+"\x1b[0m\n"), "colour tells no errors apart")
		}
	})
}
