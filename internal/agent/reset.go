package agent

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	resetEpoch = regexp.MustCompile(`(?:\||resets_at"?:\s*)(\d{10})\b`)
	resetDelay = regexp.MustCompile(`(?i)(?:again in|retry[ -]after:?|resets in) ((?:\d+(?:\.\d+)? ?[a-z]*,? ?)+)`)
	delayPart  = regexp.MustCompile(`(\d+(?:\.\d+)?) ?(ms|[dhms]?)`)
	resetClock = regexp.MustCompile(`(?i)(?:resets?(?: at)?|again at) ` +
		`(?:([a-z]{3}) (\d{1,2})(?:st|nd|rd|th)?,? (?:\d{4} |at )?)?(\d{1,2})(?::(\d\d))? ?([ap]m)(?: \(([\w/+-]+)\))?`)
	delayUnits = map[string]time.Duration{
		"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
	}
)

// resetTime reads when a limit lifts from a message about it; it is zero if
// the message doesn't say. Agents run with TZ=UTC, so a bare time is in UTC.
func resetTime(message string, now time.Time) time.Time {
	if m := resetEpoch.FindStringSubmatch(message); m != nil {
		seconds, _ := strconv.ParseInt(m[1], 10, 64)
		return time.Unix(seconds, 0).UTC()
	}
	if m := resetDelay.FindStringSubmatch(message); m != nil {
		for _, part := range delayPart.FindAllStringSubmatch(strings.ToLower(m[1]), -1) {
			count, _ := strconv.ParseFloat(part[1], 64)
			now = now.Add(time.Duration(count * float64(delayUnits[part[2]])))
		}
		return now
	}
	if m := resetClock.FindStringSubmatch(message); m != nil {
		return nextClockTime(now, m[1]+" "+m[2], m[3]+":"+cmp.Or(m[4], "00")+strings.ToLower(m[5]), m[6])
	}
	return time.Time{}
}

func nextClockTime(now time.Time, date, clock, zone string) time.Time {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return time.Time{}
	}
	at, err := time.Parse("3:04pm", clock)
	if err != nil {
		return time.Time{}
	}
	year, month, day := now.In(location).Date()
	years, days := 0, 1
	if on, err := time.Parse("Jan 2", date); err == nil {
		month, day, years, days = on.Month(), on.Day(), 1, 0
	}
	// The CLIs drop the seconds, so the limit lifts by the end of the minute that they name.
	next := time.Date(year, month, day, at.Hour(), at.Minute()+1, 0, 0, location)
	if next.Before(now) {
		next = next.AddDate(years, 0, days)
	}
	return next.UTC()
}
