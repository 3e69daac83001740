package rows

import (
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A count of seconds since 1970 has ten digits that start with a 1 from September 2001 to May
// 2033. Dates without separators, such as 2026030215 and 260302150000, lie outside that range.
const (
	earliestCount = 1_000_000_000
	latestCount   = 2_000_000_000
)

// EpochUnit tells, by its size, the unit of a count since 1970. It is false for any other value.
func (v Value) EpochUnit() (time.Duration, bool) {
	count, _, ok := splitCount(strings.TrimSpace(v.Text()))
	if !ok {
		return 0, false
	}
	return unitOf(count)
}

func unitOf(count int64) (time.Duration, bool) {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		seconds := count / int64(time.Second/unit)
		// A later count is one too, once its time has come.
		if seconds >= earliestCount && (seconds < latestCount || time.Now().AddDate(0, 0, 1).Unix() > seconds) {
			return unit, true
		}
	}
	return 0, false
}

func sinceEpoch(text string) (time.Time, bool) {
	count, fraction, ok := splitCount(text)
	if !ok {
		return time.Time{}, false
	}
	unit, ok := unitOf(count)
	return time.Unix(0, count*int64(unit)+int64(fraction*float64(unit)+0.5)).UTC(), ok
}

// splitCount reads a number's whole part exactly, which a float would not.
func splitCount(text string) (whole int64, fraction float64, ok bool) {
	whole, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return whole, 0, true
	}
	number, err := strconv.ParseFloat(text, 64)
	// A spreadsheet's 1.77E+12 has lost the digits that matter.
	if err != nil || !(number > 0 && number < 9e18) || len(text) > 40 || len(text) < 14 && strings.ContainsAny(text, "eE") {
		return 0, 0, false
	}
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return 0, 0, false
	}
	whole = new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()
	fraction, _ = exact.Sub(exact, new(big.Rat).SetInt64(whole)).Float64()
	return whole, fraction, true
}

// compactTime reads a date without separators, to the day, the hour, the minute or the second.
func compactTime(text string) (time.Time, bool) {
	const layout = "20060102150405"
	earliestYear := 1970
	switch len(text) {
	case len("20060102"), len(layout):
	case len("2006010215"), len("200601021504"):
		earliestYear = 2013 // 2012 and before could also be a year of two digits and a month
	default:
		return time.Time{}, false
	}
	instant, err := time.Parse(layout[:len(text)], text)
	return instant, err == nil && instant.Year() >= earliestYear && instant.Year() < 2100
}
