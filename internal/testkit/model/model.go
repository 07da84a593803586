// Package model is a scripted stand-in for a model's API. The real Claude Code
// and Codex run against it, with their real tools, from one script.
package model

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/drover/drover/internal/agent"
)

// Call is one request to the model.
type Call struct {
	Role     agent.Role // empty if the prompt isn't one of drover's
	Reviewer string
	Issue    int
	Prompt   string   // the latest one
	Resumed  bool     // the conversation held replies before that prompt
	Turn     int      // replies given since that prompt: 0 on its first call
	Results  []string // of the tools called since that prompt
	Model    string
	Tools    []string // those on offer; Claude Code only
	Header   http.Header
	Body     string // the request as it came
}

// Credential returns the key or token that the call carried.
func (c Call) Credential() string {
	if key := c.Header.Get("X-Api-Key"); key != "" {
		return key
	}
	return strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer ")
}

// Step picks the reply for this turn from a sequence, whose last reply repeats.
func (c Call) Step(replies ...Reply) Reply { return replies[min(c.Turn, len(replies)-1)] }

// Script decides the model's replies. Parallel agents call it concurrently.
type Script func(Call) Reply

// Server serves Anthropic's Messages API and OpenAI's Responses API on loopback.
type Server struct {
	// URL is the base_url for either kind of agent.
	URL string

	t      testing.TB
	script Script
	closed chan struct{}
	mu     sync.Mutex
	calls  []Call
}

// Start runs a server until the test ends.
func Start(t testing.TB, script Script) *Server {
	t.Helper()
	s := &Server{t: t, script: script, closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(messagesAPI{}))
	mux.Handle("POST /v1/responses", s.handler(responsesAPI{}))
	mux.Handle("POST /responses", s.handler(responsesAPI{}))
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Calls returns the calls so far, in order of arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// api is one vendor's wire format.
type api interface {
	read(body []byte) (Call, []entry, error)
	events(id string, call Call, reply Reply) []event
}

// entry is one piece of a conversation, in neither vendor's format.
type entry struct {
	kind entryKind
	text string
}

type entryKind int

const (
	userText entryKind = iota
	modelTurn
	toolResult
)

type event struct{ name, data string }

// newEvent formats an event's fields, given as JSON, after its type.
func newEvent(name, fields string, args ...any) event {
	return event{name, fmt.Sprintf(`{"type":%q`, name) + fmt.Sprintf(fields, args...) + "}"}
}

func (s *Server) handler(vendor api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body json.RawMessage
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest) // A killed agent leaves half a request.
			return
		}
		call, conversation, err := vendor.read(body)
		if err != nil {
			s.t.Errorf("the scripted model can't read a request to %s: %v", r.URL.Path, err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		call.Header, call.Body = r.Header.Clone(), string(body)
		call.follow(conversation)
		s.mu.Lock()
		s.calls = append(s.calls, call)

		s.mu.Unlock()

		reply := s.script(call)
		for name, values := range reply.Header {
			w.Header()[name] = values
		}
		switch {
		case reply.hang:
			select {
			case <-r.Context().Done():
			case <-s.closed:
			}
		case reply.status != 0:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.status)
			_, _ = fmt.Fprint(w, reply.text)
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			for _, e := range vendor.events(rand.Text(), call, reply) {
				_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.name, e.data)
			}
		}
	}
}

var (
	roleLine    = regexp.MustCompile(`\A# Your role: (\w+)(?: \((.*)\))?\n`)
	issueNumber = regexp.MustCompile(`issue #(\d+)`)
)

// follow finds the latest prompt, and what has happened since. The CLIs add
// user messages of their own, so one of drover's prompts yields only to another.
func (c *Call) follow(conversation []entry) {
	replies := 0
	for _, e := range conversation {
		switch e.kind {
		case modelTurn:
			replies++
			c.Turn++
		case toolResult:
			c.Results = append(c.Results, e.text)
		case userText:
			if roleLine.MatchString(e.text) || !roleLine.MatchString(c.Prompt) && !strings.HasPrefix(e.text, "<") {
				c.Prompt, c.Resumed, c.Turn, c.Results = e.text, replies > 0, 0, nil
			}
		}
	}
	if m := roleLine.FindStringSubmatch(c.Prompt); m != nil {
		c.Role, c.Reviewer = agent.Role(m[1]), m[2]
	}
	if m := issueNumber.FindStringSubmatch(c.Prompt); m != nil {
		c.Issue, _ = strconv.Atoi(m[1])
	}
}
