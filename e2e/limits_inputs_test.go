package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/git"
	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/testkit/scene"
	"github.com/drover/drover/internal/testkit/scripted"
	"github.com/stretchr/testify/assert"
)

func TestWhatIsPastALimitStopsItsIssueAndNamesTheLimit(t *testing.T) {
	t.Parallel()
	builder := fmt.Sprintf(`dd if=/dev/null of=core bs=1 seek=%d`, git.MaxChangeBytes+1) // a hole, which takes no disk
	w := newWorld(t, scene.GitHub(t), nil, scripted.Agent{Builder: builder}, "")
	withLinks := func(count int) ticket { return file(w.repo, "Links", strings.Repeat("[a](b)\n", count)) }
	most, tooMany := withLinks(2000), withLinks(2001)
	w.serve()

	assert.Contains(t, w.await(tooMany.id, pipeline.StageBlocked).Reason, "over 2000 links")
	assert.Zero(t, w.calls(tooMany, agent.Planner))
	assert.Contains(t, w.await(most.id, pipeline.StageBlocked).Reason, "the change is too large", "an issue at the limit reaches the builder")
	assert.Equal(t, 1, w.calls(most, agent.Builder))
}
