package notify

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

func TestAMessageKeepsTextAsText(t *testing.T) {
	message := NewMessage(protocol.Notice{
		Event: protocol.NeedsPerson, Repo: "acme/api", Number: 42, State: pipeline.StageBlocked,
		Title: "<!here> @all", Reason: "see <https://example.test|this>\nNext: & more",
	}, "https://drover.example.test")
	assert.Equal(t, "acme/api#42 needs a person (blocked): &lt;!here&gt; @\u200ball\n"+
		"see &lt;https://example.test|this&gt; Next: &amp; more\nhttps://drover.example.test/issues/acme/api/42", message.Text)
}

func TestAFailureSaysWhetherToTryAgainAndKeepsTheSecret(t *testing.T) {
	const secret = "/services/made-up-secret"
	for status, final := range map[int]bool{302: true, 404: true, 408: false, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "Cannot POST "+r.URL.Path, status)
		}))
		var rejection *Rejection
		require.ErrorAs(t, Send(t.Context(), server.URL+secret, Message{}), &rejection)
		assert.Equal(t, final, rejection.Final(), status)
		assert.Equal(t, 7*time.Second, rejection.RetryAfter)
		assert.NotContains(t, rejection.Error(), secret)
		server.Close()
	}

	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	err := Send(t.Context(), hangsUp.URL+secret, Message{})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), secret)
	for _, address := range []string{"", "example.test" + secret, "http://a b" + secret} {
		assert.Equal(t, ErrBadURL, Send(t.Context(), address, Message{}))
	}
}
