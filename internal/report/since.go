package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseSince reads an age (30d, 12h), a date in now's time zone, or an RFC 3339 time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if digits, ok := strings.CutSuffix(strings.ToLower(text), "d"); ok {
		if days, err := strconv.ParseUint(digits, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	if age, err := time.ParseDuration(strings.ToLower(text)); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no age or date: write it as 30d, 12h, 2026-01-31 or 2026-01-31T09:00:00Z", text)
}
