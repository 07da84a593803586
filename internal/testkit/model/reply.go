package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/drover/drover/internal/agent"
)

// Reply is what the model does in answer to one call.
type Reply struct {
	Usage  agent.Usage // DefaultUsage unless changed
	Header http.Header

	command string
	tool    string
	answer  string
	text    string
	status  int
	hang    bool
}

// DefaultUsage is what a reply reports having used.
var DefaultUsage = agent.Usage{Input: 1000, CachedInput: 200, Output: 50}

// Shell has the agent run a command in its workspace.
func Shell(command string) Reply { return Reply{Usage: DefaultUsage, command: command} }

// Tool has the agent call one of its tools by name, with no arguments.
func Tool(name string) Reply { return Reply{Usage: DefaultUsage, tool: name} }

// WriteFile has the agent write a file, and the folders above it.
func WriteFile(name, content string) Reply {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	return Shell(fmt.Sprintf("mkdir -p %s && printf %%s %s > %s", quote(path.Dir(name)), quote(content), quote(name)))
}

// Answer ends the run with a structured answer, such as an agent.Review.
func Answer[T any](answer T) Reply { return Reply{Usage: DefaultUsage, answer: encode(answer)} }

// Prose ends the model's turn with plain text.
func Prose(text string) Reply { return Reply{Usage: DefaultUsage, text: text} }

// Error refuses the call. The code is the vendor's, such as "authentication_error".
func Error(status int, code, message string) Reply {
	return Reply{status: status, text: fmt.Sprintf(
		`{"type":"error","error":{"type":%[1]s,"code":%[1]s,"message":%s}}`, encode(code), encode(message))}
}

// UsageLimit refuses the call as each vendor does when a subscription is used up.
func UsageLimit(resets time.Time) Reply {
	return Reply{
		status: http.StatusTooManyRequests,
		text: fmt.Sprintf(`{"type":"error","error":{"type":"usage_limit_reached","message":"usage limit reached","resets_at":%d}}`,
			resets.Unix()),
		Header: http.Header{
			"Anthropic-Ratelimit-Unified-Status":               {"rejected"},
			"Anthropic-Ratelimit-Unified-Representative-Claim": {"five_hour"},
			"Anthropic-Ratelimit-Unified-Reset":                {strconv.FormatInt(resets.Unix(), 10)},
		},
	}
}

// Hang never answers.
func Hang() Reply { return Reply{hang: true} }

// Using sets the tokens that the reply reports.
func (r Reply) Using(usage agent.Usage) Reply {
	r.Usage = usage
	return r
}

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a script's reply can't be JSON: %v", err))
	}
	return string(text)
}
