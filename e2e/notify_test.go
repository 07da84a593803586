package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/notify"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

// chatHook stands in for Slack's incoming webhook.
type chatHook struct {
	t        *testing.T
	mu       sync.Mutex
	down     bool
	refused  int
	messages []notify.Message
}

func (h *chatHook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		h.refused++
		http.Error(w, "no service at "+r.URL.Path, http.StatusServiceUnavailable)
		return
	}
	var message notify.Message
	assert.NoError(h.t, json.NewDecoder(r.Body).Decode(&message))
	h.messages = append(h.messages, message)
}

func (h *chatHook) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// await returns the messages, once there are at least so many.
func (h *chatHook) await(count int) (messages []notify.Message) {
	eventually(h.t, func() bool {
		h.locked(func() { messages = slices.Clone(h.messages) })
		return len(messages) >= count
	}, func() string { return fmt.Sprintf("%d messages, and not only %+v", count, messages) })
	return messages
}

func TestEachNeedForAPersonIsToldOnce(t *testing.T) {
	t.Parallel()
	const secretPath = "/services/T000/made-up-secret"
	hook := &chatHook{t: t, down: true}
	server := httptest.NewServer(hook)
	t.Cleanup(server.Close)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: `echo "the licence server is down" >&2; exit 1`}, "")
	w.env = append(w.env, "CHAT_URL="+server.URL+secretPath)
	w.configure(w.settings("require_approval: [plan]\nlimits: {same_error: 1}") + "notify_url_env: CHAT_URL\npublic_url: https://drover.example.test\n")
	issue := file(w.repo, "Tell <!channel> & co", "")
	first := w.serve()

	// A webhook that is down holds nothing up, and the need that passes meanwhile is not told late.
	request := w.await(issue.id, pipeline.StageAwaitingApproval).Approval
	eventually(t, func() (tried bool) {
		hook.locked(func() { tried = hook.refused > 0 })
		return tried
	}, func() string { return "a first try" })
	w.run("approve", issue.id, "--id", request.ID)
	w.await(issue.id, pipeline.StageBlocked)
	require.Zero(t, first.stop())
	assert.NotContains(t, first.stderr.String(), secretPath)

	hook.locked(func() { hook.down = false })
	w.serve()
	blocked := hook.await(1)[0]
	assert.Equal(t, pipeline.StageBlocked, blocked.Notice.State)
	for _, said := range []string{"Tell &lt;!channel&gt; &amp; co", "licence server", "drover unblock " + issue.id, "https://drover.example.test/issues/" + w.repo.Name + "/1"} {
		assert.Contains(t, blocked.Text, said)
	}

	// Looking at the forge again is no new need. A new request is.
	require.NoError(t, w.temporal().Sync(t.Context(), w.id(issue.id)))
	_, err := w.temporal().Decide(t.Context(), w.id(issue.id), pipeline.Decision{Kind: pipeline.Retry, Fresh: true})
	require.NoError(t, err)
	hook.await(2)
	w.run("pause", w.repo.Name, "-m", "release freeze")
	hook.await(3)
	w.run("resume", w.repo.Name)
	w.run("pause", w.repo.Name)
	var told []string
	for _, message := range hook.await(4) {
		told = append(told, string(message.Notice.Event)+" "+string(message.Notice.State))
	}
	paused := string(protocol.RepoPaused) + " "
	assert.Equal(t, []string{"needs_person blocked", "needs_person awaiting_approval", paused, paused}, told)
	assert.Contains(t, hook.await(3)[2].Text, "release freeze")
}

func TestAPauseByTheBreakerIsTold(t *testing.T) {
	t.Parallel()
	hook := &chatHook{t: t}
	server := httptest.NewServer(hook)
	t.Cleanup(server.Close)
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Planner: `echo "the licence server is down" >&2; exit 1`}, "")
	w.env = append(w.env, "CHAT_URL="+server.URL)
	w.configure(w.settings("limits: {same_error: 1}") + "notify_url_env: CHAT_URL\n")
	for range 3 {
		file(w.repo, "Any issue", "")
	}
	w.serve()

	// Each of the issues is told of too, in any order.
	pauses := slices.DeleteFunc(hook.await(4), func(m notify.Message) bool { return m.Notice.Event != protocol.RepoPaused })
	require.Len(t, pauses, 1)
	for _, said := range []string{w.repo.Name + " is paused", "licence server", "drover resume " + w.repo.Name} {
		assert.Contains(t, pauses[0].Text, said)
	}
	resumed := decode[[]struct{ Repo, Kind, Refused string }](t, w.run("resume", "--json"))
	assert.Equal(t, []struct{ Repo, Kind, Refused string }{{w.repo.Name, "resume", ""}}, resumed)
}
