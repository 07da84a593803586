package lessons

import "slices"

// Listing is a book as people and scripts see it. Its JSON is a public interface.
type Listing struct {
	Repo string `json:"repo"`
	// On is false if the repository has lessons turned off, so that none of this is used.
	On         bool          `json:"on"`
	Tips       []ScoredTip   `json:"tips"`
	Inputs     []ListedInput `json:"missing_inputs"`
	Overall    Tally         `json:"overall"`
	Categories []Tally       `json:"categories"`
}

// ScoredTip is a tip with its present score.
type ScoredTip struct {
	Tip
	Score float64 `json:"score"`
}

// ListedInput is a missing input, and whether every prompt now gets it.
type ListedInput struct {
	MissingInput
	UpFront bool `json:"up_front"`
}

// Listing returns the book as it is shown.
func (b *Book) Listing(repo string, on bool) Listing {
	l := Listing{Repo: repo, On: on, Tips: []ScoredTip{}, Inputs: []ListedInput{}, Overall: b.Overall, Categories: append([]Tally{}, b.Categories...)}
	for _, tip := range b.Tips {
		l.Tips = append(l.Tips, ScoredTip{tip, b.Score(tip)})
	}
	upFront := b.UpFront()
	for _, input := range b.Inputs {
		l.Inputs = append(l.Inputs, ListedInput{input, slices.Contains(upFront, input.Input)})
	}
	return l
}
