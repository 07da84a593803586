package config

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"go.yaml.in/yaml/v3"
)

const day = 24 * time.Hour

// scalar reads a single value from its text, whatever type YAML gave it, so
// that `"5"` is a number and `base: 1.10` is a branch. Only enum values are
// echoed in messages: any other might be a misplaced secret.
func (d decoder) scalar(n *yaml.Node, key string, v reflect.Value) {
	if n.Kind != yaml.ScalarNode {
		d.addf(key, "expected a single value, not a list or keys")
		return
	}
	text := strings.TrimSpace(n.Value)
	switch target := v.Addr().Interface().(type) {
	case enum:
		if !slices.Contains(target.values(), canonical(text)) {
			d.unknown(key, "value", text, target.values())
			return
		}
		v.SetString(canonical(text))
	case *string:
		*target = text
	case *bool:
		plain := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(text)}
		if text == "" || plain.Decode(target) != nil {
			d.unknown(key, "value", text, []string{"true", "false"})
		}
	case *time.Duration:
		duration, ok := parseDuration(text)
		store(d, key, target, duration, ok, "a duration such as 90s, 2h or 30d")
	case *Bytes:
		size, err := units.RAMInBytes(text)
		store(d, key, target, Bytes(size), err == nil, "a size such as 512m or 4g")
	case *float64:
		number, err := strconv.ParseFloat(text, 64)
		store(d, key, target, number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0), "a number such as 2.5, with no unit or separators")
	case *int:
		number, err := strconv.Atoi(text)
		store(d, key, target, number, err == nil, "a whole number")
	case *int64:
		number, err := strconv.ParseInt(text, 10, 64)
		store(d, key, target, number, err == nil, "a whole number")
	}
}

func store[T ~int | ~int64 | ~float64](d decoder, key string, target *T, value T, ok bool, expected string) {
	switch {
	case !ok:
		d.addf(key, "expected %s", expected)
	case value < 0:
		d.addf(key, "must not be negative")
	default:
		*target = value
	}
}

var (
	bareNumber = regexp.MustCompile(`^-?[\d.]+$`)
	wholeDays  = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)d(\d.*)?$`)
)

// parseDuration extends Go's durations with days, and reads a bare number as seconds.
func parseDuration(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if bareNumber.MatchString(text) {
		text += "s"
	}
	if m := wholeDays.FindStringSubmatch(text); m != nil {
		days, _ := strconv.ParseFloat(m[1], 64) // the pattern admits only numbers
		text = strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + m[2]
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}
