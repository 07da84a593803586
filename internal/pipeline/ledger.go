package pipeline

import "slices"

const maxCharges = 200

// Ledger records what each attempt cost, failed and killed ones included.
type Ledger struct {
	Charges []Charge `json:"charges,omitempty"`
	// SpentUSD is the sum of all charges, including those too old to be listed.
	SpentUSD float64 `json:"spent_usd,omitempty"`
	// CarriedUSD was spent in a part of the history that a reset has dropped.
	CarriedUSD float64 `json:"carried_usd,omitempty"`
	// SettledUSD is the total that the budget has been told of.
	SettledUSD float64 `json:"settled_usd,omitempty"`
	// BudgetUSD is a person's replacement for issue_usd.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
}

// Charge is the cost of one attempt.
type Charge struct {
	Step    string  `json:"step"`
	Attempt int     `json:"attempt"`
	Agent   string  `json:"agent"`
	USD     float64 `json:"usd"`
	Failed  bool    `json:"failed,omitempty"`
	// Reused marks the cost of a result that was found in the store, not paid for again.
	Reused bool `json:"reused,omitempty"`
}

// Total is all that the run has spent.
func (l *Ledger) Total() float64 { return l.SpentUSD + l.CarriedUSD }

// apply counts an attempt once, though its cost may be heard twice: from its
// last heartbeat, and then from the result that it stored before its worker died.
func (c Charge) apply(s *State) {
	l := &s.Ledger
	more := c.USD
	if i := slices.IndexFunc(l.Charges, func(old Charge) bool { return old.Step == c.Step && old.Attempt == c.Attempt }); i >= 0 {
		more = max(0, c.USD-l.Charges[i].USD)
		c.USD = l.Charges[i].USD + more
		l.Charges[i] = c
	} else {
		l.Charges = keepLast(append(l.Charges, c), maxCharges)
	}
	l.SpentUSD += more
	if c.Reused {
		l.CarriedUSD = max(0, l.CarriedUSD-more)
	}
	s.Leases.Money.Unsure = true // a reservation serves one attempt
}

func (l *Ledger) settle(knownToBudget float64) {
	if missing := knownToBudget - l.Total(); missing > rounding {
		l.CarriedUSD += missing
	}
	l.SettledUSD = l.Total()
}

// rounding is the error that sums of dollars may carry.
const rounding = 1e-9

func (s *State) budgetUSD() float64 {
	if s.Ledger.BudgetUSD > 0 {
		return s.Ledger.BudgetUSD
	}
	return s.Policy.Limits.IssueUSD
}

// RemainingUSD is what the issue may still spend.
func (s *State) RemainingUSD() float64 {
	if left := s.budgetUSD() - s.Ledger.Total(); left > rounding {
		return left
	}
	return 0
}
