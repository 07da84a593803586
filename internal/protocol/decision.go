package protocol

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/drover/drover/internal/pipeline"
)

// DecodeDecision reads a signal's input: nothing, an object, or anything else as the note.
// Input that cannot be read comes back as a decision to refuse, so that the sender can see why.
func DecodeDecision(kind pipeline.DecisionKind, input []byte) pipeline.Decision {
	var d pipeline.Decision
	input = bytes.TrimSpace(input)
	if bytes.HasPrefix(input, []byte("{")) {
		decoder := json.NewDecoder(bytes.NewReader(input))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&d); err != nil {
			d = pipeline.Decision{Malformed: fmt.Sprintf("the input could not be read (%v); its fields are id, note, by, fresh and budget_usd", err)}
		}
	} else if json.Unmarshal(input, &d.Note) != nil {
		d.Note = string(input)
	}
	d.Kind = kind
	return d
}
