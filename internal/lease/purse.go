package lease

import (
	"slices"
	"time"
)

const (
	// maxAccounts keeps a purse within one payload. A forgotten account is restored by its issue's next ask.
	maxAccounts = 3000
	// crumbs is too little to start an agent on.
	crumbs = 1e-6
)

// Purse is a daily budget. Days are UTC, and spending counts on the day that it is settled.
type Purse struct {
	DailyUSD float64   `json:"daily_usd"`
	Day      time.Time `json:"day"`
	SpentUSD float64   `json:"spent_usd"`
	// Accounts holds each run's total, least recently used first.
	Accounts []Account `json:"accounts,omitempty"`
}

// Account is what one run of an issue has spent.
type Account struct {
	Run string  `json:"run"`
	USD float64 `json:"usd"`
}

// Advance starts a new day if one has begun.
func (p *Purse) Advance(now time.Time) {
	if day := now.UTC().Truncate(24 * time.Hour); day.After(p.Day) {
		p.Day, p.SpentUSD = day, 0
	}
}

// Tomorrow is when the cap lifts.
func (p *Purse) Tomorrow() time.Time { return p.Day.Add(24 * time.Hour) }

// Settle takes in a run's total, of which it says that settled was reported before.
// Totals make repeats harmless. It returns the highest total ever heard for the run.
func (p *Purse) Settle(run string, total, settled float64) float64 {
	known := settled
	if i := slices.IndexFunc(p.Accounts, func(a Account) bool { return a.Run == run }); i >= 0 {
		known = max(known, p.Accounts[i].USD)
		p.Accounts = slices.Delete(p.Accounts, i, i+1)
	}
	p.SpentUSD += max(0, total-known)
	known = max(known, total)
	if known > 0 {
		p.Accounts = append(p.Accounts, Account{run, known})
		p.Accounts = p.Accounts[max(0, len(p.Accounts)-maxAccounts):]
	}
	return known
}

// Exhausted reports whether today's money is spent, and not merely reserved.
func (p *Purse) Exhausted() bool { return p.DailyUSD-p.SpentUSD < crumbs }

// Admit reserves what an entry wants, or what is left. While others hold
// reservations that will come back, it waits for them rather than take a sliver.
func (p *Purse) Admit(entry Entry, held []Entry) (float64, bool) {
	free := p.DailyUSD - p.SpentUSD
	for _, other := range held {
		free -= other.Amount
	}
	if free < crumbs || len(held) > 0 && free < min(entry.Want, p.DailyUSD/10) {
		return 0, false
	}
	return min(entry.Want, free), true
}
