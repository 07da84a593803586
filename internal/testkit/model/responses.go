package model

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// responsesAPI is OpenAI's format, which Codex speaks.
type responsesAPI struct{}

func (responsesAPI) read(body []byte) (Call, []entry, error) {
	var request struct {
		Model string
		Input []struct {
			Type, Role      string
			Content, Output content
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return Call{}, nil, err
	}
	var conversation []entry
	for _, item := range request.Input {
		switch {
		case item.Type == "function_call" || item.Role == "assistant":
			conversation = append(conversation, entry{kind: modelTurn})
		case item.Type == "function_call_output":
			conversation = append(conversation, entry{toolResult, item.Output.String()})
		case item.Role == "user":
			conversation = append(conversation, entry{userText, item.Content.String()})
		}
	}
	return Call{Model: request.Model}, conversation, nil
}

func (responsesAPI) events(id string, _ Call, reply Reply) []event {
	item := fmt.Sprintf(`{"type":"message","role":"assistant","id":"msg_%s","content":[{"type":"output_text","text":%s}]}`,
		id, encode(cmp.Or(reply.answer, reply.text)))
	use := func(tool, arguments string) {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%s","name":%q,"arguments":%s}`, id, tool, encode(arguments))
	}
	switch {
	case reply.tool != "":
		use(reply.tool, "{}")
	case reply.command != "":
		// Without yield_time_ms, Codex would come back to the model while a slow command still runs.
		use("exec_command", fmt.Sprintf(`{"cmd":%s,"yield_time_ms":30000}`, encode(reply.command)))
	}
	input := reply.Usage.Input + reply.Usage.CachedInput + reply.Usage.CacheWrite
	return []event{
		newEvent("response.created", `,"response":{"id":"resp_%s"}`, id),
		newEvent("response.output_item.done", `,"item":%s`, item),
		newEvent("response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":%d,`+
			`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
			id, input, reply.Usage.CachedInput, reply.Usage.CacheWrite, reply.Usage.Output, input+reply.Usage.Output),
	}
}
