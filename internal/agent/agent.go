// Package agent runs coding agents and reads their answers. The kinds are in
// claude, codex and command; what an agent is told is in prompt.
package agent

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/drover/drover/internal/sandbox"
)

// Auth is how an agent signs in to its model.
type Auth string

// An API key, a subscription's token, or the login of the user who runs drover.
const (
	AuthKey   Auth = "key"
	AuthToken Auth = "token"
	AuthLogin Auth = "login"
)

// Options are an agent's settings. Each kind has defaults for what is left out.
type Options struct {
	Name    string // for messages
	Command []string
	Model   string
	BaseURL string
	KeyEnv  string
	Auth    Auth
	Prices  Prices
	// Getenv reads the worker's environment. Nil means os.Getenv.
	Getenv func(string) string
}

// Env returns one of the worker's variables, without the space that pasting adds.
func (o Options) Env(name string) string {
	if o.Getenv == nil {
		return strings.TrimSpace(os.Getenv(name))
	}
	return strings.TrimSpace(o.Getenv(name))
}

// Credential returns the secret named by KeyEnv, or else by usual. A missing one is a Fatal failure.
func (o Options) Credential(usual, otherwise string) (string, error) {
	name := cmp.Or(o.KeyEnv, usual)
	if secret := o.Env(name); secret != "" {
		return secret, nil
	}
	return "", &Failure{
		Class: Fatal,
		Cause: fmt.Sprintf("agent %s has no credential: %s is not set", o.Name, name),
		Cure:  fmt.Sprintf("set it in the worker's environment, or %s", otherwise),
	}
}

// Agent is one configured agent. It is safe for concurrent use.
type Agent interface {
	// Needs says what its sandbox must provide.
	Needs() Needs
	// Store says where it keeps conversations. It is nil if the agent can't resume one.
	Store() *Store
	// Prepare writes what one process needs, and returns the session that will follow it.
	Prepare(Launch) (Session, error)
}

// Needs is what an agent asks of its sandbox.
type Needs struct {
	Program  string
	Model    *sandbox.Model
	RealHome bool
	// Secret is the agent's credential, if it has one, for the caller to redact.
	Secret string
}

// Fit returns the layout with the needs added.
func (n Needs) Fit(layout sandbox.Layout) sandbox.Layout {
	layout.Program, layout.Model, layout.RealHome = n.Program, n.Model, n.RealHome
	return layout
}

// Launch is what a kind needs to start one process.
type Launch struct {
	// Request has the prompt that is really to be given, and the budget that is left.
	Request Request
	// Resume is the id of a conversation that is in place, or empty.
	Resume string
	// Inside has the folders as the agent sees them, and Outside as the worker does.
	Inside, Outside sandbox.Paths
	Model           sandbox.Endpoint
	Transcript      *Transcript
}

// Session follows one process. Run never calls it concurrently.
type Session interface {
	// Process says what to start and how to read its output. Run adds the prompt, timeouts and ticks.
	Process() (sandbox.Spec, sandbox.Watch)
	// Tally is the account so far.
	Tally() Tally
	// Answer returns the raw answer once the process is over, or why there is
	// none. The error is the supervisor's, if it ended the process.
	Answer(sandbox.Result, error) ([]byte, error)
}

// Tally is what a process has used, and in which conversation.
type Tally struct {
	Usage          Usage
	CostUSD        float64
	Model          string
	ConversationID string
	// Overdrawn means that the model was called after the budget had been passed.
	// Run then ends the process, even if it has printed nothing to show it.
	Overdrawn bool
}
