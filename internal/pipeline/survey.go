package pipeline

// Survey is the pinned base and what was gathered from it.
type Survey struct {
	// Base is the base commit, as a change of nothing.
	Base Change `json:"base"`
	// HasCI says that a check is to be expected on a pull request.
	HasCI bool `json:"has_ci,omitempty"`
	// Documents are the specs and prior art. Context is the output of the context command.
	Documents Ref      `json:"documents"`
	Context   Ref      `json:"context,omitempty"`
	Gates     *GateRun `json:"gates,omitempty"`
}

// Surveyed is the result of DoSurvey.
type Surveyed struct {
	Survey Survey `json:"survey"`
}

func (e Surveyed) apply(s *State) { s.Survey = &e.Survey }
