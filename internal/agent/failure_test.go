package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
)

var noon = time.Date(2026, 12, 30, 12, 0, 0, 0, time.UTC)

func TestErrorsGivenAsSuccess(t *testing.T) {
	for text, class := range map[string]agent.Class{
		"Invalid API key · Please run /login":                         agent.Fatal,
		"Not logged in · Please run /login":                           agent.Fatal,
		"Credit balance is too low":                                   agent.Fatal,
		`API Error: 401 {"type":"error"}`:                             agent.Fatal,
		"Error code: 429 - insufficient_quota":                        agent.Fatal,
		`{"type":"error","error":{"type":"rate_limit_error"}}`:        agent.Wait,
		"API Error: 529 Overloaded":                                   agent.Wait,
		"You've hit your limit · resets 3pm":                          agent.Wait,
		"You’ve hit your usage limit. Try again at 1:32 PM.":          agent.Wait,
		"5-hour limit reached ∙ resets 3pm":                           agent.Wait,
		"Rate limit exceeded":                                         agent.Wait,
		"Added a rate limit to the login endpoint.":                   "",
		"Rate limit exceeded errors are now retried.":                 "",
		"Invalid API key errors now give status 401, not status 500.": "",
		"Error handling for the usage limit is fixed.":                "",
		"Error: messages now name the file.":                          "",
	} {
		var got agent.Class
		if failure := agent.Disguised(text, noon); failure != nil {
			got = failure.Class
		}
		assert.Equal(t, class, got, text)
	}
}

func TestWhenALimitLifts(t *testing.T) {
	for text, want := range map[string]string{
		"|1798700000":                              "2026-12-31T06:53:20Z",
		". Please try again in 1m30.5s.":           "2026-12-30T12:01:30Z",
		". Try again in 2 days 3 hours 4 minutes.": "2027-01-01T15:04:00Z",
		", Retry-After: 20":                        "2026-12-30T12:00:20Z",
		" · resets 3pm":                            "2026-12-30T15:01:00Z",
		" · resets 11:30am (UTC)":                  "2026-12-31T11:31:00Z",
		" · resets 3pm (America/New_York)":         "2026-12-30T20:01:00Z",
		" · resets Jan 2, 9am (UTC)":               "2027-01-02T09:01:00Z",
		". Try again at Dec 31st, 2026 1:32 PM.":   "2026-12-31T13:33:00Z",
		"":                                         "0001-01-01T00:00:00Z",
	} {
		assert.Equal(t, want, agent.Classify("usage limit reached"+text, noon).RetryAt.Format(time.RFC3339), text)
	}
}

func FuzzClassify(f *testing.F) {
	for _, seed := range []string{"|1798700000", ". Try again in 2 days 3 hours.", " · resets Jan 2, 9am (UTC)", " resets in " + strings.Repeat("9", 30), "|9999999999"} {
		f.Add("usage limit reached" + seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		failure := agent.Classify(message, noon)
		require.NotContains(t, failure.Cause, "\n")
		if !failure.RetryAt.IsZero() {
			require.Equal(t, agent.Wait, failure.Class)
			require.WithinRange(t, failure.RetryAt, noon, noon.AddDate(1, 0, 0))
		}
		if disguised := agent.Disguised(message, noon); disguised != nil {
			require.Equal(t, failure, disguised)
		}
	})
}

func TestShortenNeverSplitsAToken(t *testing.T) {
	assert.Equal(t, "key: …", agent.Shorten("key: sk-ant-0123456789", 15))
	assert.Equal(t, "éé…", agent.Shorten("ééé", 5))
}
