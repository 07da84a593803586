package web

import (
	"time"

	"github.com/drover/drover/internal/pipeline"
)

const (
	chartDays = 14
	day       = 24 * time.Hour
)

// charts sum up the runs that began in the last days. Lengths are percentages, since the content policy allows no inline style.
type charts struct {
	Days     []spending
	Outcomes []outcome
	// PeakUSD is the top of the spending chart.
	TotalUSD, PeakUSD float64
	Runs, Landed      int
}

type spending struct {
	Day         time.Time
	USD         float64
	Top, Height float64
}

type outcome struct {
	Name, Tone string
	Runs       int
	Width      float64
}

// USDPerLanded is all the spending, failures included, over the changes that landed.
func (c charts) USDPerLanded() float64 { return c.TotalUSD / float64(max(1, c.Landed)) }

// Today is the last of the days.
func (c charts) Today() spending { return c.Days[chartDays-1] }

func newCharts(runs []pipeline.Summary, now time.Time) charts {
	first := now.UTC().Truncate(day).Add(-(chartDays - 1) * day)
	c := charts{Days: make([]spending, chartDays), Outcomes: []outcome{
		{Name: "Landed", Tone: "good"}, {Name: "In progress", Tone: "busy"}, {Name: "Needs a person", Tone: "warn"},
		{Name: "Closed", Tone: "idle"}, {Name: "Cancelled", Tone: "idle"},
	}}
	for _, run := range runs {
		if run.Started.Before(first) {
			continue
		}
		c.Days[min(int(run.Started.Sub(first)/day), chartDays-1)].USD += run.CostUSD
		c.Outcomes[outcomeOf(run)].Runs++
		c.TotalUSD += run.CostUSD
		c.Runs++
	}
	for _, d := range c.Days {
		c.PeakUSD = max(c.PeakUSD, d.USD)
	}
	for i := range c.Days {
		d := &c.Days[i]
		d.Day, d.Height = first.Add(time.Duration(i)*day), percent(d.USD, c.PeakUSD)
		d.Top = 100 - d.Height
	}
	for i := range c.Outcomes {
		c.Outcomes[i].Width = percent(float64(c.Outcomes[i].Runs), float64(c.Runs))
	}
	c.Landed = c.Outcomes[landed].Runs
	return c
}

// The rows of the outcomes chart.
const (
	landed = iota
	inProgress
	needsPerson
	closed
	cancelled
)

func outcomeOf(run pipeline.Summary) int {
	switch {
	case run.State == pipeline.StageClosed:
		return closed
	case run.State == pipeline.StageCancelled:
		return cancelled
	case run.State.Ended():
		return landed
	case run.NeedsPerson():
		return needsPerson
	}
	return inProgress
}

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(int(1000*part/whole)) / 10
}
