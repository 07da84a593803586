package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/drover/drover/internal/agent"
)

// event is one line of Claude Code's stream, with the fields of all the types that matter.
type event struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`

	// assistant and user
	Message message `json:"message"`

	// stream_event
	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Usage   usage   `json:"usage"`
	} `json:"event"`

	// system/api_retry
	Error        string  `json:"error"`
	ErrorStatus  int     `json:"error_status"`
	Attempt      int     `json:"attempt"`
	RetryDelayMS float64 `json:"retry_delay_ms"`

	// rate_limit_event
	RateLimit struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	// result
	IsError          bool                  `json:"is_error"`
	APIErrorStatus   int                   `json:"api_error_status"`
	TerminalReason   string                `json:"terminal_reason"`
	Result           string                `json:"result"`
	Errors           []string              `json:"errors"`
	StructuredOutput json.RawMessage       `json:"structured_output"`
	TotalCostUSD     float64               `json:"total_cost_usd"`
	ThisRun          map[string]modelUsage `json:"model_usage_since_last_result"`
}

type message struct {
	Model   string  `json:"model"`
	Usage   usage   `json:"usage"`
	Content []block `json:"content"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content json.RawMessage `json:"content"`
}

// input returns what says most about a tool call.
func (b block) input() string {
	var input struct {
		Command  string `json:"command"`
		FilePath string `json:"file_path"`
	}
	_ = json.Unmarshal(b.Input, &input) // Any other shape is shown as it is.
	return cmp.Or(input.Command, input.FilePath, string(b.Input))
}

// result returns a tool's result, which is a string or a list of blocks.
func (b block) result() string {
	var text string
	if json.Unmarshal(b.Content, &text) == nil {
		return text
	}
	var blocks []block
	_ = json.Unmarshal(b.Content, &blocks) // Any other shape has no text to show.
	var texts []string
	for _, inner := range blocks {
		texts = append(texts, inner.Text)
	}
	return strings.Join(texts, "\n")
}

// usage is unsigned so that no event can lower the cost.
type usage struct {
	Input       uint32 `json:"input_tokens"`
	CachedInput uint32 `json:"cache_read_input_tokens"`
	CacheWrite  uint32 `json:"cache_creation_input_tokens"`
	Output      uint32 `json:"output_tokens"`
}

func (u usage) tokens() agent.Usage {
	return agent.Usage{Input: int64(u.Input), CachedInput: int64(u.CachedInput), CacheWrite: int64(u.CacheWrite), Output: int64(u.Output)}
}

type modelUsage struct {
	Input       uint32  `json:"inputTokens"`
	CachedInput uint32  `json:"cacheReadInputTokens"`
	CacheWrite  uint32  `json:"cacheCreationInputTokens"`
	Output      uint32  `json:"outputTokens"`
	CostUSD     float64 `json:"costUSD"`
}
