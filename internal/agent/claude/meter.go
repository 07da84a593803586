package claude

import (
	"cmp"
	"strings"

	"github.com/drover/drover/internal/agent"
)

// listPrices are Claude Code's own for each family's current model, dearest
// first. It reports dollars only as it ends, so these price a run that is
// still going or was killed.
var listPrices = []struct {
	family string
	prices agent.Prices
}{
	{"fable", agent.Prices{Input: 8, CachedInput: 0.2, CacheWrite: 10, Output: 40}},
	{"opus", agent.Prices{Input: 4, CachedInput: 0.2, CacheWrite: 5, Output: 20}},
	{"sonnet", agent.Prices{Input: 2, CachedInput: 0.1, CacheWrite: 2.5, Output: 10}},
	{"haiku", agent.Prices{Input: 0.1, CachedInput: 0.01, CacheWrite: 0.125, Output: 0.5}},
}

func pricesOf(model string) agent.Prices {
	for _, listed := range listPrices {
		if strings.Contains(model, listed.family) {
			return listed.prices
		}
	}
	return listPrices[0].prices
}

// meter counts what one process spends.
type meter struct {
	prices  agent.Prices // the operator's, if any
	resumed bool

	model       string
	earlier     agent.Usage // of the calls before the current one
	current     usage
	reportedUSD float64
}

func (m *meter) startCall(reply message) {
	m.earlier, m.current = m.earlier.Plus(m.current.tokens()), reply.Usage
	m.model = cmp.Or(reply.Model, m.model)
}

// updateCall takes running totals, of which an event may give only some.
func (m *meter) updateCall(u usage) {
	c := m.current
	m.current = usage{max(c.Input, u.Input), max(c.CachedInput, u.CachedInput), max(c.CacheWrite, u.CacheWrite), max(c.Output, u.Output)}
}

// settle takes Claude Code's own account, which includes calls that it doesn't stream.
func (m *meter) settle(result *event) {
	if len(result.ThisRun) == 0 {
		// The total covers the whole conversation, so it is this run's only if that is new.
		if !m.resumed {
			m.reportedUSD = max(0, result.TotalCostUSD)
		}
		return
	}
	m.earlier, m.current, m.reportedUSD = agent.Usage{}, usage{}, 0
	for _, used := range result.ThisRun {
		m.earlier = m.earlier.Plus(usage{used.Input, used.CachedInput, used.CacheWrite, used.Output}.tokens())
		m.reportedUSD += max(0, used.CostUSD)
	}
}

func (m *meter) tally() agent.Tally {
	tally := agent.Tally{Usage: m.earlier.Plus(m.current.tokens()), Model: m.model}
	tally.CostUSD = cmp.Or(m.prices.Cost(tally.Usage), min(m.reportedUSD, agent.MaxCostUSD), pricesOf(m.model).Cost(tally.Usage))
	return tally
}
