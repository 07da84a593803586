package pipeline

import "fmt"

// Stop is a halt that only a person ends.
type Stop struct {
	Stage  Stage  `json:"state"`
	Reason string `json:"reason"`
	Advice string `json:"advice"`
	// Question marks a stop that a trusted person's comment answers.
	Question bool `json:"question,omitempty"`
	// OutOfMoney marks a stop that only a larger budget ends.
	OutOfMoney bool `json:"out_of_money,omitempty"`
}

func (e Stop) apply(s *State) {
	if s.Ended() {
		return
	}
	e.Reason = Clip(e.Reason, MaxText)
	s.Stop, s.Hold = &e, nil
	s.enter(e.Stage)
	s.Reason, s.Advice = e.Reason, e.Advice
}

// blocked is a stop for something outside the change.
func (s *State) blocked(reason, cure string) Stop {
	return Stop{Stage: StageBlocked, Reason: reason, Advice: fmt.Sprintf("%s, then %s", cure, s.command("unblock"))}
}

// needsPerson is a stop for a judgement about the change.
func (s *State) needsPerson(reason string) Stop {
	advice := fmt.Sprintf("%s to go on, or %s", s.command("retry", "-m GUIDANCE"), s.command("cancel"))
	if s.Change != nil {
		advice = fmt.Sprintf("read %s, then %s", s.command("diff"), advice)
	}
	return Stop{Stage: StageReviewRequired, Reason: reason, Advice: advice}
}

func (s *State) asksPerson(question string) Stop {
	return Stop{
		Stage: StageReviewRequired, Reason: question, Question: true,
		Advice: "answer in a comment on the issue, or with " + s.command("retry", "-m ANSWER"),
	}
}

// Ending is the last state of a run.
type Ending struct {
	Stage  Stage  `json:"state"`
	Reason string `json:"reason"`
}

func (e Ending) apply(s *State) {
	if s.Ended() {
		return
	}
	s.enter(e.Stage)
	s.End, s.Stop, s.Hold, s.Approval = &e, nil, nil, nil
	s.Reason, s.Advice = e.Reason, ""
	s.Breaker.clear()
}
