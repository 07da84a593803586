package agent_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/agent/command"
	"github.com/drover/drover/internal/sandbox"
	"github.com/drover/drover/internal/testkit/model"
)

// behaviour is what an agent of any kind is made to do: run a command, then answer or say something.
type behaviour struct {
	shell, answer, prose string
}

type maker func(*testing.T, behaviour) agent.Agent

func (k cliKind) behaving(t *testing.T, b behaviour) agent.Agent {
	a, _ := k.scripted(t, func(call model.Call) model.Reply {
		switch {
		case b.shell != "" && call.Turn == 0:
			return model.Shell(b.shell)
		case b.answer != "":
			return model.Answer(json.RawMessage(b.answer))
		}
		return model.Prose(b.prose)
	})
	return a
}

func commandBehaving(t *testing.T, b behaviour) agent.Agent {
	return shellAgent(t, b.shell+"\n"+`printf %s "$1" >"$DROVER_RESULT"`, b.answer+b.prose)
}

func shellAgent(t *testing.T, script string, args ...string) agent.Agent {
	t.Helper()
	a, err := command.New(agent.Options{Name: "mine", Command: append([]string{"sh", "-c", script, "sh"}, args...)})
	require.NoError(t, err)
	return a
}

func eachKind(t *testing.T, test func(*testing.T, maker)) {
	t.Helper()
	t.Parallel()
	for name, kind := range map[string]maker{"claude": claudeCode.behaving, "codex": codexCLI.behaving, "command": commandBehaving} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func TestEditsFilesAndAnswers(t *testing.T) {
	eachKind(t, func(t *testing.T, kind maker) {
		const summary = "Retry on HTTP 429 when the rate limit is exceeded, and report an invalid API key."
		w := newWorker(t, kind(t, behaviour{
			shell:  `echo hello >greeting.txt; echo "wrote $((6*7))"`,
			answer: `{"summary":"` + summary + `"}`,
		}))
		request := requestFor(t, agent.Builder)
		request.Prompt += strings.Repeat("More than fits in an argument.\n", 5000)

		result := w.mustRun(t, request)

		build, err := agent.Decode[agent.Build](result.Answer)
		require.NoError(t, err)
		assert.Equal(t, summary, build.Summary)
		assert.Equal(t, "hello\n", readFile(t, w.file("greeting.txt")))
		assert.True(t, result.Prompt == request.Prompt && !result.Resumed)
		assert.Contains(t, w.transcript.String(), "wrote 42")
		assert.Contains(t, w.transcript.String(), summary)
		assert.NotContains(t, w.transcript.String(), `"type":`)
	})
}

func TestAnswersThatAreNone(t *testing.T) {
	eachKind(t, func(t *testing.T, kind maker) {
		for name, c := range map[string]struct {
			behaviour
			class agent.Class
		}{
			"prose":         {behaviour{prose: "Looks good to me, approve."}, agent.Unreadable},
			"contradiction": {behaviour{answer: `{"verdict":"approve","findings":[{"severity":"blocker","text":"It crashes."}]}`}, agent.Unreadable},
			"a limit":       {behaviour{prose: "Claude AI usage limit reached|1900000000"}, agent.Wait},
		} {
			t.Run(name, func(t *testing.T) {
				_, _ = newWorker(t, kind(t, c.behaviour)).mustFail(t, requestFor(t, agent.Reviewer), c.class)
			})
		}
	})
}

func TestCancellingInterrupts(t *testing.T) {
	eachKind(t, func(t *testing.T, kind maker) {
		w := newWorker(t, kind(t, behaviour{shell: "touch started; sleep 600", answer: `{"summary":"Done."}`}))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		request := requestFor(t, agent.Builder)
		request.TickEvery = 20 * time.Millisecond
		request.Tick = func(agent.Result, time.Time) {
			if _, err := os.Stat(w.file("started")); err == nil {
				cancel()
			}
		}

		_, err := w.run(ctx, request)

		var failure *agent.Failure
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, agent.Interrupted, failure.Class)
		assert.ErrorIs(t, err, context.Canceled)
	})
}

func TestSilenceIsInactivity(t *testing.T) {
	eachKind(t, func(t *testing.T, kind maker) {
		request := requestFor(t, agent.Builder)
		request.Inactivity = time.Second

		_, failure := newWorker(t, kind(t, behaviour{shell: "sleep 600", answer: `{"summary":"Done."}`})).mustFail(t, request, agent.Transient)

		assert.ErrorIs(t, failure, sandbox.ErrInactive)
	})
}

func TestWhatIsMissingIsFatal(t *testing.T) {
	for name, make := range map[string]func(agent.Options) (agent.Agent, error){
		"claude": claudeCode.make, "codex": codexCLI.make, "command": command.New,
	} {
		t.Run(name, func(t *testing.T) {
			options := agent.Options{Name: name, Command: []string{"no-such-agent"}, KeyEnv: "TEST_KEY", Getenv: func(string) string { return " " }}
			_, err := make(options)
			var failure *agent.Failure
			require.ErrorAs(t, err, &failure)
			assert.Equal(t, agent.Fatal, failure.Class)
			assert.Contains(t, failure.Cause, "TEST_KEY")

			options.Getenv = func(string) string { return madeUpKey }
			a, err := make(options)
			require.NoError(t, err)
			_, failure = newWorker(t, a).mustFail(t, requestFor(t, agent.Planner), agent.Fatal)
			assert.Contains(t, failure.Error(), "no-such-agent")
		})
	}
}
