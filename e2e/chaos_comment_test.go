package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/githubfake"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
)

func TestALostReplyAndAStaleListPostNoSecondComment(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{}, "")
	var mu sync.Mutex
	posts, staleLists := 0, 4
	w.repo.Fake.SetFault(func(call githubfake.Call) githubfake.Fault {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case !strings.HasSuffix(call.Path, "/issues/1/comments"):
		case call.Method == http.MethodPost:
			posts++
			return githubfake.LoseReply
		case posts > 0 && staleLists > 0:
			staleLists--
			return githubfake.StaleRead
		}
		return githubfake.NoFault
	})
	issue := file(w.repo, "Say it once", "")

	w.run("run", issue.id)

	assert.Equal(t, pipeline.StageMerged, decode[pipeline.Status](t, w.run("status", issue.id, "--json")).State)
	assert.Contains(t, statusComment(t, w.repo, issue), "merged")
	mu.Lock()
	defer mu.Unlock()
	assert.Zero(t, staleLists)
	assert.Equal(t, 1, posts)
}
