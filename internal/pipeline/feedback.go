package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Thread is a place on the forge where a person wrote. A zero ID is the conversation itself.
type Thread struct {
	Number int   `json:"number"`
	ID     int64 `json:"id,omitempty"`
}

// ForgeNote is a reply that drover owes.
type ForgeNote struct {
	// Key goes in the reply's marker, so that it is posted once.
	Key    string `json:"key"`
	Thread Thread `json:"thread"`
	Text   string `json:"text"`
}

// Comment is a trusted person's new comment: commands, or else plain words.
type Comment struct {
	ID int64 `json:"id"`
	// Key is set for commands in a review, which no cursor covers.
	Key       string     `json:"key,omitempty"`
	Number    int        `json:"number"`
	By        string     `json:"by"`
	Text      string     `json:"text,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
}

func (s *State) takeFeedback(feedback []Finding, at time.Time) {
	var people, bots bool
	for _, f := range feedback {
		if slices.Contains(s.Heard.Feedback, f.Key) {
			continue
		}
		s.Heard.Feedback = append(s.Heard.Feedback, f.Key)
		s.raise(f)
		people, bots = people || f.Source.Kind == SourcePerson, bots || f.Source.Kind == SourceBot
	}
	switch {
	case people:
		s.resetCounters()
		// By the forge's clock, so that an approval that follows counts even if one look finds both.
		if at = cmp.Or(at, s.Now); at.After(s.Publication.ObjectedAt) {
			s.Publication.ObjectedAt = at
		}
		if s.Approval != nil && s.Approval.Effect == EffectMerge {
			s.Approval = nil
		}
	case bots:
		// Each push resets the rounds and draws a new review, so a bot needs a bound of its own.
		if s.Counters.BotReviews++; s.Counters.BotReviews > s.Policy.Limits.ReviewRounds && s.Stop == nil {
			s.needsPerson(fmt.Sprintf("review bots have objected %d times", s.Counters.BotReviews)).apply(s)
		}
	}
}

func (s *State) takeComment(c Comment) {
	if c.Key != "" {
		s.Heard.Feedback = append(s.Heard.Feedback, c.Key)
	}
	if len(c.Decisions) == 0 && s.Stop != nil && s.Stop.Question {
		c.Decisions = []Decision{{Kind: Retry, Note: c.Text}}
	}
	for i, d := range c.Decisions {
		d.By = c.By
		text := fmt.Sprintf("Accepted: %s, from %s.", d.Kind, c.By)
		if refusal := s.Refusal(d); refusal != nil {
			text = fmt.Sprintf("Refused: %v.", refusal)
		}
		d.apply(s)
		s.owe(ForgeNote{Key: fmt.Sprintf("ack-%s-%d", cmp.Or(c.Key, fmt.Sprint(c.ID)), i), Thread: Thread{Number: c.Number}, Text: text})
	}
}

func (s *State) owe(note ForgeNote) { s.Owed = keepLast(append(s.Owed, note), 200) }

// Replied says that these replies have been posted.
type Replied struct{ Keys []string }

func (e Replied) apply(s *State) {
	s.Owed = slices.DeleteFunc(slices.Clone(s.Owed), func(note ForgeNote) bool { return slices.Contains(e.Keys, note.Key) })
}

// owedAnswer holds too of a finding that an approval closed before its thread was answered.
func (f Finding) owedAnswer() bool { return !f.open() && f.Answer != nil && f.Thread != nil }

func (s *State) owesAnswers() bool { return s.anyFinding(Finding.owedAnswer) }

// answeredThreads tells each author what was done, now that it is on the branch.
type answeredThreads struct{}

func (answeredThreads) apply(s *State) {
	for i, f := range s.Findings {
		if !f.owedAnswer() {
			continue
		}
		opening := map[string]string{"fixed": "Fixed in", "already_correct": "Already so in", "disputed": "Left as it is in"}[f.Answer.Kind]
		text := fmt.Sprintf("%s %s. %s", opening, Short(s.Publication.Head), f.Answer.Note)
		if f.Thread.ID == 0 {
			text = fmt.Sprintf("On the review by %s (%s): %s", f.Source.Name, Clip(f.Text, 80), text)
		}
		for _, citation := range f.Answer.Evidence {
			text += fmt.Sprintf("\n\nChecked in %s: %s", citation.Path, citation.Quote)
		}
		s.owe(ForgeNote{Key: "answer-" + f.Key, Thread: *f.Thread, Text: strings.TrimSpace(text)})
		s.Findings[i].Thread = nil
		// A bot never approves. It objects again to the new head if it must.
		if f.Source.Kind == SourceBot {
			s.Findings[i].State = Closed
		}
	}
}
