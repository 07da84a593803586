package model

import (
	"encoding/json"
	"fmt"
	"strings"
)

// messagesAPI is Anthropic's format, which Claude Code speaks.
type messagesAPI struct{}

// content is a list of blocks, which either vendor may shorten to a string.
type content []struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	type blocks content
	return json.Unmarshal(data, (*blocks)(c))
}

func (c content) String() string {
	var text strings.Builder
	for _, block := range c {
		text.WriteString(block.Text)
	}
	return text.String()
}

func (messagesAPI) read(body []byte) (Call, []entry, error) {
	var request struct {
		Model    string
		Tools    []struct{ Name string }
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return Call{}, nil, err
	}
	call := Call{Model: request.Model}
	for _, tool := range request.Tools {
		call.Tools = append(call.Tools, tool.Name)
	}
	var conversation []entry
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			conversation = append(conversation, entry{kind: modelTurn})
		}
		if message.Role != "user" {
			continue
		}
		for _, block := range message.Content {
			if block.Type == "tool_result" {
				conversation = append(conversation, entry{toolResult, block.Content.String()})
			} else {
				conversation = append(conversation, entry{userText, block.Text})
			}
		}
	}
	return call, conversation, nil
}

func (messagesAPI) events(id string, call Call, reply Reply) []event {
	block := `{"type":"text","text":""}`
	delta := fmt.Sprintf(`{"type":"text_delta","text":%s}`, encode(reply.text))
	stop := "end_turn"
	use := func(tool, input string) {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, id, tool)
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%s}`, encode(input))
		stop = "tool_use"
	}
	switch {
	case reply.command != "":
		use("Bash", fmt.Sprintf(`{"command":%s}`, encode(reply.command)))
	case reply.tool != "":
		use(reply.tool, "{}")
	case reply.answer != "":
		use("StructuredOutput", reply.answer)
	}
	return []event{
		newEvent("message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[],`+
			`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
			id, encode(call.Model), reply.Usage.Input, reply.Usage.CachedInput, reply.Usage.CacheWrite),
		newEvent("content_block_start", `,"index":0,"content_block":%s`, block),
		newEvent("content_block_delta", `,"index":0,"delta":%s`, delta),
		newEvent("content_block_stop", `,"index":0`),
		newEvent("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, reply.Usage.Output),
		newEvent("message_stop", ""),
	}
}
