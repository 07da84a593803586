package activities

import (
	"strings"

	"github.com/drover/drover/internal/pipeline"
	"github.com/drover/drover/internal/protocol"
)

// AgentInput is the input of Plan, Build, Review, Apply and Diagnose.
type AgentInput struct {
	Job
	// Key is shared by every attempt at one step.
	Key     string `json:"key"`
	Attempt int    `json:"attempt"`
	Round   int    `json:"round"`
	// RoundsLeft is how many more changes will be inspected before the issue stops for a person.
	RoundsLeft int     `json:"rounds_left,omitempty"`
	Agent      string  `json:"agent"`
	Reviewer   string  `json:"reviewer,omitempty"`
	BudgetUSD  float64 `json:"budget_usd"`

	Text   pipeline.Ref    `json:"text"`
	Survey pipeline.Survey `json:"survey"`
	Plan   pipeline.Ref    `json:"plan,omitempty"`
	// Change is what the agent is given: before there is one, the base.
	Change       pipeline.Change       `json:"change"`
	Checkpoint   *pipeline.Checkpoint  `json:"checkpoint,omitempty"`
	Conversation pipeline.Conversation `json:"conversation,omitzero"`

	Findings     []pipeline.Finding `json:"findings,omitempty"`
	Gates        *pipeline.GateRun  `json:"gates,omitempty"`
	Notes        []pipeline.Note    `json:"notes,omitempty"`
	Notices      []pipeline.Notice  `json:"notices,omitempty"`
	Inputs       []string           `json:"inputs,omitempty"`
	RefusedHosts []string           `json:"refused_hosts,omitempty"`
	Topic        protocol.Topic     `json:"topic,omitzero"`

	// Since is what a reviewer last saw. Rounds and Stuck are for the architect.
	Since  *pipeline.Change `json:"since,omitempty"`
	Rounds []pipeline.Round `json:"rounds,omitempty"`
	Stuck  *pipeline.Stuck  `json:"stuck,omitempty"`
}

// NewAgentInput takes from a state what an action's agent may know. Only a reviewer has a name.
func NewAgentInput(job Job, s *pipeline.State, do pipeline.Action, who pipeline.Reviewer) AgentInput {
	in := AgentInput{
		Job: job, Key: s.StepKey(strings.TrimSuffix(string(do)+"-"+who.Name, "-")), Attempt: s.Work.Attempts + 1,
		Round: s.Counters.Round, Agent: s.AgentFor(who.Agent), Reviewer: who.Name, BudgetUSD: s.Leases.Money.USD,
		Text: s.Text.Ref, Survey: *s.Survey, Change: s.Survey.Base,
		Findings: s.OpenFindings(), Gates: s.Inspection.Gates, Notes: s.Work.Notes, Notices: s.NoticesFor(do),
		Inputs: s.Work.Inputs, Topic: TopicOf(s), RoundsLeft: s.Policy.Limits.ReviewRounds - s.Counters.Rounds,
	}
	if s.Plan != nil {
		in.Plan = s.Plan.Ref
	}
	if s.Change != nil {
		in.Change = *s.Change
	} else {
		in.Round++ // the round that this work will open
	}
	switch do {
	case pipeline.DoPlan:
		in.Plan = s.Work.LastPlan
	case pipeline.DoBuild, pipeline.DoApply:
		in.Checkpoint, in.Conversation, in.RefusedHosts = s.Work.Checkpoint, s.Work.Conversation, s.Work.RefusedHosts
	case pipeline.DoReview:
		in.Findings = s.FindingsFor(who.Name)
		if since, ok := s.Inspection.LastReviewed[who.Name]; ok {
			in.Since = &since
		}
	case pipeline.DoDiagnose:
		in.Rounds, in.Stuck = s.Progress.Rounds, s.Stuck()
	}
	return in
}

// TopicOf is what an issue's work is about, for choosing and filing tips.
func TopicOf(s *pipeline.State) protocol.Topic {
	var topic protocol.Topic
	if s.Change != nil {
		topic.Paths = s.Change.Stat.Paths
	}
	// Paths scope a tip by themselves, so only a label makes a category.
	for _, category := range s.Categories() {
		if label, ok := strings.CutPrefix(category, "label:"); ok {
			topic.Categories = append(topic.Categories, label)
		}
	}
	return topic
}
