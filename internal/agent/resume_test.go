package agent_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/drover/drover/internal/agent"
	"github.com/drover/drover/internal/testkit/model"
)

var repaired = model.Answer(agent.Repair{Summary: "Repaired.", Answers: []agent.FindingAnswer{{Finding: "f1", Answer: agent.Fixed}}})

func buildThenRepair(call model.Call) model.Reply {
	if call.Role == agent.Applier {
		return call.Step(model.WriteFile("sub/it's.txt", "repaired\n"), repaired)
	}
	return built
}

func TestAConversationResumesOnAnotherWorker(t *testing.T) {
	eachCLI(t, func(t *testing.T, kind cliKind) {
		a, server := kind.scripted(t, buildThenRepair)
		result := newWorker(t, a).mustRun(t, requestFor(t, agent.Builder))
		for range 2 {
			w := newWorker(t, a)
			request := requestFor(t, agent.Applier)
			request.Conversation = export(t, result)

			result = w.mustRun(t, request)

			assert.True(t, result.Resumed, "transcript:\n%s", &w.transcript)
			assert.Equal(t, request.ResumePrompt, result.Prompt)
			assert.InDelta(t, 2, result.CostUSD, 1e-9, "only this run's two calls are charged")
			assert.Equal(t, "repaired\n", readFile(t, w.file("sub/it's.txt")))
		}
		last := server.Calls()[4]
		assert.True(t, last.Resumed)
		assert.Contains(t, last.Body, "Write a greeting.")
		assert.Contains(t, last.Body, "The finding's id.", "the applier's schema replaces the builder's")
		assert.Equal(t, 2, strings.Count(last.Body, "# Your role: applier"))
	})
}

func TestAKilledRunIsChargedAndResumesFromItsCheckpoint(t *testing.T) {
	eachCLI(t, func(t *testing.T, kind cliKind) {
		a, server := kind.scripted(t, func(call model.Call) model.Reply {
			if call.Resumed {
				return built
			}
			return call.Step(model.Shell("echo first-$((1+1))"), model.Shell("sleep 600"))
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var checkpoint bytes.Buffer
		request := requestFor(t, agent.Builder)
		request.TickEvery = 50 * time.Millisecond
		request.Tick = func(soFar agent.Result, _ time.Time) {
			checkpoint.Reset()
			if soFar.CostUSD > 1.99 && soFar.Conversation.Export(&checkpoint) == nil && strings.Contains(checkpoint.String(), "sleep 600") {
				cancel()
			}
		}
		killed, err := newWorker(t, a).run(ctx, request)
		require.ErrorIs(t, err, context.Canceled)
		assert.InDelta(t, 2, killed.CostUSD, 1e-9)

		request = requestFor(t, agent.Builder)
		request.Conversation = &checkpoint
		resumed := newWorker(t, a).mustRun(t, request)

		assert.True(t, resumed.Resumed)
		assert.InDelta(t, 1, resumed.CostUSD, 1e-9)
		assert.Contains(t, server.Calls()[2].Body, "first-2")
	})
}

func TestAConversationThatCannotGoOnStartsAfresh(t *testing.T) {
	eachCLI(t, func(t *testing.T, kind cliKind) {
		a, _ := kind.scripted(t, func(call model.Call) model.Reply {
			if call.Resumed {
				return model.Error(400, "context_length_exceeded", "prompt is too long: 2000000 tokens > 1000000 maximum")
			}
			return buildThenRepair(call)
		})
		whole := export(t, newWorker(t, a).mustRun(t, requestFor(t, agent.Builder))).String()
		header, _, _ := strings.Cut(whole, "\n")
		for name, saved := range map[string]string{
			"too long":       whole,
			"damaged":        header + "\nnot a conversation\n",
			"another kind's": "other" + whole,
		} {
			t.Run(name, func(t *testing.T) {
				w := newWorker(t, a)
				request := requestFor(t, agent.Applier)
				request.Conversation = strings.NewReader(saved)

				result := w.mustRun(t, request)

				assert.False(t, result.Resumed)
				assert.Equal(t, request.Prompt, result.Prompt)
				assert.Contains(t, w.transcript.String(), "starting a fresh conversation")
			})
		}
	})
}

func TestExportTakesOnlyARegularFileOfBoundedSize(t *testing.T) {
	t.Parallel()
	a, _ := claudeCode.scripted(t, always(built))
	w := newWorker(t, a)
	conversation := w.mustRun(t, requestFor(t, agent.Builder)).Conversation
	_, name, err := a.Store().Find(w.layout.Home, conversation.ID)
	require.NoError(t, err)
	file := filepath.Join(w.layout.Home, name)
	other := filepath.Join(filepath.Dir(file), "other")
	writeFile(t, other, "private\n")

	for what, plant := range map[string]func() error{
		"nothing":         func() error { return nil },
		"a link":          func() error { return os.Symlink("other", file) },
		"a link out":      func() error { return os.Symlink(w.file(".git/HEAD"), file) },
		"a pipe":          func() error { return syscall.Mkfifo(file, 0o600) },
		"a file too long": func() error { writeFile(t, file, "\n"); return os.Truncate(file, agent.MaxConversationBytes+1) },
	} {
		require.NoError(t, os.RemoveAll(file))
		require.NoError(t, plant())
		assert.ErrorIs(t, conversation.Export(io.Discard), agent.ErrNoConversation, what)
	}

	require.NoError(t, os.RemoveAll(file))
	writeFile(t, file, "{}\n{\"half")
	assert.Equal(t, "claude "+conversation.ID+"\n{}\n", export(t, agent.Result{Conversation: conversation}).String())
}

func TestClaudeCodeSignsInWithAKeyOrAToken(t *testing.T) {
	t.Parallel()
	for auth, header := range map[agent.Auth]string{agent.AuthKey: "X-Api-Key", agent.AuthToken: "Authorization"} {
		server := model.Start(t, always(built))
		a := claudeCode.against(t, server.URL, agent.Options{Auth: auth})
		newWorker(t, a).mustRun(t, requestFor(t, agent.Builder))
		assert.Contains(t, server.Calls()[0].Header.Get(header), madeUpKey)
		assert.True(t, strings.EqualFold(header, a.Needs().Model.Header), "the gateway must fill the header that the CLI sends")
	}
}

func TestALoginIsUsedAndLeftAlone(t *testing.T) {
	for _, c := range []struct {
		kind                          cliKind
		dir, login, content, settings string
	}{
		{claudeCode, ".claude", ".credentials.json", `{"claudeAiOauth":{"accessToken":"made-up-login","expiresAt":4000000000000,"scopes":["user:inference"]}}`, "settings.json"},
		{codexCLI, ".codex", "auth.json", `{"OPENAI_API_KEY":"made-up-login"}`, "config.toml"},
	} {
		t.Run(c.kind.program, func(t *testing.T) {
			home, dotfiles := t.TempDir(), t.TempDir()
			t.Setenv("HOME", home)
			require.NoError(t, os.Symlink(dotfiles, filepath.Join(home, c.dir)))
			writeFile(t, filepath.Join(dotfiles, c.login), c.content)
			server := model.Start(t, buildThenRepair)
			a := c.kind.against(t, server.URL, agent.Options{Auth: agent.AuthLogin, Prices: dollarPerCall})

			saved := export(t, newWorker(t, a).mustRun(t, requestFor(t, agent.Builder)))
			assert.NotContains(t, saved.String(), "made-up-login")
			request := requestFor(t, agent.Applier)
			request.Conversation = saved
			w := newWorker(t, a)
			result := w.mustRun(t, request)

			assert.True(t, result.Resumed, "transcript:\n%s", &w.transcript)
			assert.InDelta(t, 2, result.CostUSD, 1e-9)
			assert.FileExists(t, w.file("sub/it's.txt"))
			assert.Contains(t, export(t, result).String(), "# Your role: applier")
			assert.Equal(t, "made-up-login", server.Calls()[0].Credential())
			assert.Equal(t, c.content, readFile(t, filepath.Join(dotfiles, c.login)))
			assert.NoFileExists(t, filepath.Join(dotfiles, c.settings))
		})
	}
}
