package pipeline

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// DecisionKind is a thing that a person can decide. It is also the name of the signal.
type DecisionKind string

// The decisions.
const (
	Unblock DecisionKind = "unblock"
	Retry   DecisionKind = "retry"
	Approve DecisionKind = "approve"
	Reject  DecisionKind = "reject"
	Steer   DecisionKind = "steer"
	Cancel  DecisionKind = "cancel"
)

// DecisionKinds lists the decisions.
func DecisionKinds() []DecisionKind {
	return []DecisionKind{Unblock, Retry, Approve, Reject, Steer, Cancel}
}

// Anonymous stands for the sender of a signal that names nobody.
const Anonymous = "someone with access to Temporal"

// Decision is what a person decided.
type Decision struct {
	Kind DecisionKind `json:"kind,omitempty"`
	ID   string       `json:"id,omitempty"`
	Note string       `json:"note,omitempty"`
	By   string       `json:"by,omitempty"`
	// Fresh starts a retry again from the survey. BudgetUSD is the issue's new total.
	Fresh     bool    `json:"fresh,omitempty"`
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// Malformed says why the decision's input could not be read.
	Malformed string `json:"malformed,omitempty"`
}

// Decided is the record of a decision, and of its refusal if it did not fit.
type Decided struct {
	Decision
	At      time.Time `json:"at"`
	Refused string    `json:"refused,omitempty"`
}

// Refusal says why a decision does not fit the present state, or is nil if it does.
func (s *State) Refusal(d Decision) error {
	switch {
	case d.Malformed != "":
		return errors.New(d.Malformed)
	case s.Ended():
		return fmt.Errorf("the issue has ended as %s", s.Stage)
	case len(d.Note) > MaxText:
		return fmt.Errorf("the note has %d bytes and the limit is %d; put long text in the issue", len(d.Note), MaxText)
	}
	switch d.Kind {
	case Unblock:
		return s.unblockRefusal()
	case Retry:
		return s.retryRefusal(d)
	case Approve, Reject:
		return s.answerRefusal(d)
	case Cancel:
		if s.Merge != nil && s.Stop == nil {
			return errors.New("the pull request is already merged")
		}
		return nil
	case Steer:
		return nil
	}
	return fmt.Errorf("%q is no decision", d.Kind)
}

func (s *State) unblockRefusal() error {
	switch {
	case s.Stop == nil && s.holding() && s.Hold.Class == Wait:
		return nil
	case s.Stop == nil:
		return fmt.Errorf("the issue is not blocked: it is in %s", s.Stage)
	case s.Stop.Stage != StageBlocked || s.Stop.OutOfMoney && s.RemainingUSD() <= 0:
		return fmt.Errorf("unblocking would not help: %s", s.Stop.Advice)
	}
	return nil
}

func (s *State) retryRefusal(d Decision) error {
	switch {
	case s.Stop == nil:
		return fmt.Errorf("the issue has not stopped: it is in %s", s.Stage)
	case d.BudgetUSD != 0 && (!(d.BudgetUSD > s.Ledger.Total()) || math.IsInf(d.BudgetUSD, 0)):
		return fmt.Errorf("the budget is the issue's new total, so it must be more than the $%.2f already spent", s.Ledger.Total())
	case d.Fresh && s.Merge != nil:
		return errors.New("the pull request is already merged")
	}
	return nil
}

func (s *State) answerRefusal(d Decision) error {
	request := s.Approval
	switch {
	case request == nil || s.Stop != nil:
		return errors.New("nothing is waiting for approval")
	case d.ID == "":
		return fmt.Errorf("say which request you answer: the open one is %s", request.ID)
	case !strings.EqualFold(d.ID, request.ID):
		return fmt.Errorf("request %s is not open; read the status for the one that is", Clip(d.ID, 40))
	case request.granted():
		return fmt.Errorf("request %s was already approved by %s", request.ID, request.By)
	}
	return nil
}

func (d Decision) apply(s *State) {
	if d.By = Clip(strings.TrimSpace(d.By), 100); d.By == "" {
		d.By = Anonymous
	}
	refusal := s.Refusal(d)
	s.recordDecision(d, refusal)
	if refusal != nil {
		return
	}
	switch d.Kind {
	case Unblock:
		s.carryOn()
	case Retry:
		s.retry(d)
	case Approve:
		s.grant(d.By, s.Now)
	case Reject:
		s.reject(d)
		return
	case Cancel:
		Ending{StageCancelled, strings.TrimSuffix(fmt.Sprintf("cancelled by %s: %s", d.By, d.Note), ": ")}.apply(s)
	}
	s.note(Note{By: d.By, Text: d.Note})
}

func (s *State) recordDecision(d Decision, refusal error) {
	d.Note, d.ID, d.Malformed = Clip(d.Note, 500), Clip(d.ID, 40), ""
	decided := Decided{Decision: d, At: s.Now}
	if refusal != nil {
		decided.Refused = Clip(refusal.Error(), 500)
	}
	s.Decisions = keepLast(append(s.Decisions, decided), 50)
}

// carryOn resets the breaker and takes up the step that the issue stopped at.
func (s *State) carryOn() {
	s.Stop, s.Hold, s.Stale = nil, nil, true
	s.Breaker.clear()
	s.Breaker.Total, s.Breaker.Limited = 0, nil
	s.Counters.MergeTries = 0
	s.Publication.WaitingSince, s.Publication.Enqueued = s.Now, time.Time{}
	s.Progress.RedBefore = s.Now
	if s.Landing != nil && !s.Landing.Gates.Passed() {
		s.Landing = nil
	}
	// Until the next step names its stage, the issue must not look stopped.
	s.enter(s.lastActiveStage())
	s.Reason, s.Advice = "carrying on", ""
}

func (s *State) lastActiveStage() Stage {
	for i := len(s.Path) - 1; i >= 0; i-- {
		if stage := s.Path[i].Stage; !stage.Stopped() && stage != StageWorkerError && stage != StageWorkerTimeout {
			return stage
		}
	}
	return StageIntake
}

func (s *State) retry(d Decision) {
	switch {
	case d.BudgetUSD > 0:
		s.Ledger.BudgetUSD = d.BudgetUSD
	case s.Stop.OutOfMoney:
		s.Ledger.BudgetUSD = s.Ledger.Total() + s.Policy.Limits.IssueUSD
	}
	s.carryOn()
	s.resetCounters()
	s.forgetSymptoms()
	s.Heard.Reread = true
	s.Heard.Vouched = s.Heard.Vouched || s.Text == nil
	s.Publication.Reran = nil
	if d.Fresh {
		s.startOver()
		s.Survey = nil
		return
	}
	if gates := s.Inspection.Gates; gates != nil && !gates.Passed() {
		// The red gates run again before anyone is paid to repair them.
		s.Inspection.Gates = nil
		for i, f := range s.Findings {
			if f.open() && f.Source.Kind == SourceGate {
				s.Findings[i].State, s.Findings[i].Survived = Answered, -1
			}
		}
	}
}

// resetCounters is a person's doing: it gives the issue its full rounds again.
func (s *State) resetCounters() {
	c := s.Counters
	s.Counters = Counters{Round: c.Round, Findings: c.Findings, Requests: c.Requests}
}

// Resumed says that the repository was resumed after this strike had paused it.
type Resumed struct {
	Strike string `json:"strike"`
	By     string `json:"by,omitempty"`
	Note   string `json:"note,omitempty"`
}

func (e Resumed) apply(s *State) {
	if s.Breaker.Strike == "" || s.Breaker.Strike != e.Strike {
		return
	}
	if s.Stop != nil {
		Decision{Kind: Unblock, By: e.By, Note: e.Note}.apply(s)
		return
	}
	s.Hold = nil
	s.Breaker.clear()
	s.note(Note{By: e.By, Text: e.Note})
}
