package agent

import "cmp"

// MaxCostUSD bounds the cost that an agent may report, so that sums of costs stay finite.
const MaxCostUSD = 1_000_000

// Usage counts tokens. No token is in two fields.
type Usage struct {
	Input       int64 `json:"input"`
	CachedInput int64 `json:"cached_input"`
	CacheWrite  int64 `json:"cache_write"`
	Output      int64 `json:"output"`
}

// Plus returns the sum of two counts.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CachedInput + v.CachedInput, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// Prices are in US dollars per million tokens. The zero value means that none are set.
type Prices struct {
	Input       float64
	CachedInput float64 // 0: as Input
	CacheWrite  float64 // 0: as Input
	Output      float64
}

// Cost returns the price of some tokens, in US dollars.
func (p Prices) Cost(u Usage) float64 {
	return (float64(u.Input)*p.Input +
		float64(u.CachedInput)*cmp.Or(p.CachedInput, p.Input) +
		float64(u.CacheWrite)*cmp.Or(p.CacheWrite, p.Input) +
		float64(u.Output)*p.Output) / 1e6
}
