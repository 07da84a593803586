package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/drover/drover/internal/sandbox"
)

// Issue is the text that an agent works from.
type Issue struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
}

// Finding is an open finding, as a command agent is given it.
type Finding struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Text   string `json:"text"`
	State  string `json:"state"`
}

// Request is one attempt at one role.
type Request struct {
	Role           Role
	Reviewer       string
	Repo           string
	Issue          Issue
	Round, Attempt int
	Findings       []Finding

	// Prompt is for a fresh conversation.
	Prompt string
	// Conversation, if set, is an earlier export to resume, and ResumePrompt is
	// then given in place of Prompt. If it is empty, Prompt is given either way.
	Conversation io.Reader
	ResumePrompt string

	// BudgetUSD ends the run within one model call of being passed. For it and the timeouts, zero is no bound.
	BudgetUSD             float64
	Inactivity, WallClock time.Duration

	// Transcript receives readable text, not redacted.
	Transcript io.Writer
	// Tick is called every TickEvery with the result so far. The agent runs on meanwhile.
	Tick      func(soFar Result, lastProgress time.Time)
	TickEvery time.Duration
}

// Result is what an attempt gave and cost. It comes with errors too.
type Result struct {
	// Answer is for Decode, which accepts it whenever Run returns no error.
	Answer       []byte
	Usage        Usage
	CostUSD      float64
	Model        string
	Conversation Conversation
	// Prompt is the one that was really given, and Resumed says whether it continued a conversation.
	Prompt  string
	Resumed bool
}

// Run makes one attempt in box, which was opened with layout. Any error is a *Failure.
func Run(ctx context.Context, a Agent, box sandbox.Sandbox, layout sandbox.Layout, request Request) (Result, error) {
	r := &run{agent: a, box: box, request: request, started: time.Now(), transcript: NewTranscript(request.Transcript)}
	r.outside = sandbox.Paths{Workspace: layout.Workspace, Home: layout.Home, Exchange: layout.Exchange}
	if layout.RealHome {
		r.outside.Home = box.Paths().Home
	}
	result, failure := r.resumeOrStart(ctx)
	if failure != nil {
		r.transcript.Note("%s: %s", failure.Class, failure)
		return result, failure
	}
	return result, nil
}

type run struct {
	agent      Agent
	box        sandbox.Sandbox
	outside    sandbox.Paths
	request    Request
	transcript *Transcript
	started    time.Time
	// spent is what a conversation cost before it had to be given up.
	spent Result
}

func (r *run) resumeOrStart(ctx context.Context) (Result, *Failure) {
	store := r.agent.Store()
	if r.request.Conversation == nil || store == nil {
		return r.launch(ctx, "", r.request.Prompt)
	}
	id, err := importConversation(r.request.Conversation, store, r.outside.Home, r.box.Paths().Workspace)
	if err == nil {
		result, failure := r.launch(ctx, id, cmp.Or(r.request.ResumePrompt, r.request.Prompt))
		if !conversationAtFault(result, failure) {
			return result, failure
		}
		if budget := r.request.BudgetUSD; budget > 0 && result.CostUSD >= budget {
			return result, OverBudgetFailure(budget)
		}
		r.spent, err = result, failure
	}
	r.transcript.Note("starting a fresh conversation, since the last can't be resumed: %v", err)
	return r.launch(ctx, "", r.request.Prompt)
}

var tooLong = regexp.MustCompile(`(?i)prompt[ _](is )?too[ _]long|context[ _](window|length)`)

// conversationAtFault reports whether a resumed run might do better afresh. A
// conversation can be damaged in many ways, but each stops the CLI, by its own
// choice, before the model has replied once.
func conversationAtFault(result Result, failure *Failure) bool {
	return failure != nil && failure.Class == Transient && failure.Err == nil &&
		(result.Usage == Usage{} || tooLong.MatchString(failure.Cause))
}

func (r *run) launch(ctx context.Context, resume, prompt string) (Result, *Failure) {
	request := r.request
	request.Prompt, request.BudgetUSD = prompt, max(0, request.BudgetUSD-r.spent.CostUSD)
	session, err := r.agent.Prepare(Launch{
		Request: request, Resume: resume, Inside: r.box.Paths(), Outside: r.outside, Model: r.box.Model(), Transcript: r.transcript,
	})
	if err != nil {
		return r.spent, asFailure(ctx, err)
	}
	var reading sync.Mutex // lines and ticks come on different goroutines
	takeTally := func() Tally {
		reading.Lock()
		defer reading.Unlock()
		return session.Tally()
	}
	soFar := func() Result {
		tally := takeTally()
		if tally.Usage == (Usage{}) {
			// Until the model has replied, a new conversation may not even hold the prompt.
			tally.ConversationID = ""
		}
		return Result{
			Usage: r.spent.Usage.Plus(tally.Usage), CostUSD: r.spent.CostUSD + tally.CostUSD, Model: tally.Model,
			Conversation: Conversation{ID: cmp.Or(tally.ConversationID, resume), store: r.agent.Store(), home: r.outside.Home},
			Prompt:       prompt, Resumed: resume != "",
		}
	}

	spec, watch := session.Process()
	spec.Stdin = strings.NewReader(prompt)
	watch.Inactivity, watch.TickEvery = request.Inactivity, request.TickEvery
	if request.WallClock > 0 {
		watch.WallClock = max(time.Second, (request.WallClock - time.Since(r.started)).Round(time.Second))
	}
	if onLine := watch.OnLine; onLine != nil {
		watch.OnLine = func(line []byte) (sandbox.Signal, error) {
			reading.Lock()
			defer reading.Unlock()
			return onLine(line)
		}
	}
	if request.Tick != nil {
		watch.Tick = func(lastProgress time.Time) { request.Tick(soFar(), lastProgress) }
	}

	funded, stopWatching := whileFunded(ctx, takeTally, request.BudgetUSD)
	exit, err := sandbox.Supervise(funded, r.box, spec, watch)
	stopWatching()
	raw, err := session.Answer(exit, err)
	result := soFar()
	if err == nil {
		result.Answer, err = raw, checkAnswer(request.Role, raw)
	}
	if err != nil {
		return result, asFailure(ctx, err)
	}
	return result, nil
}

// whileFunded returns a context that ends when a process is overdrawn, and a function that stops watching.
func whileFunded(ctx context.Context, tally func() Tally, budgetUSD float64) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for !tally().Overdrawn {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
		}
		cancel(OverBudgetFailure(budgetUSD))
	})
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}

// checkAnswer says why an answer from a run that claims success is none.
func checkAnswer(role Role, raw []byte) error {
	said := struct{ Summary string }{}
	if json.Unmarshal(Text(raw), &said) != nil || said.Summary == "" {
		said.Summary = string(Text(raw))
	}
	if failure := Disguised(said.Summary, time.Now()); failure != nil {
		return failure
	}
	blank, err := role.blankAnswer()
	if err != nil {
		return err
	}
	return decodeInto(blank, raw)
}
