package rows

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
)

// The values of Options.Dates.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
	YearFirst  = "ymd"
)

// ErrDateOrder is the error for a date such as 03/02/2026, unless Options.Dates is set.
var ErrDateOrder = errors.New("could have the day or the month first; write it like 2026-03-02")

// ErrYearOrder is the error for a date such as 26-03-02, unless Options.Dates is set.
var ErrYearOrder = errors.New("could have the year first or last; write it like 2026-03-02")

// Time reads an instant: a date and time, which is UTC unless it says
// otherwise, or a count of seconds, milli-, micro- or nanoseconds since 1970.
func (v Value) Time() (time.Time, error) {
	text := strings.TrimSpace(v.Text())
	if len(text) > len(time.DateOnly) && text[4] == '-' {
		if instant, err := time.Parse(time.RFC3339, text); err == nil {
			return instant.UTC(), nil
		}
	}
	if instant, ok := sinceEpoch(text); ok {
		return instant, nil
	}
	if instant, ok := compactTime(text); ok {
		return instant, nil
	}
	for _, layout := range commonLayouts {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant.UTC(), nil
		}
	}
	spelled, err := v.respell(text)
	if err != nil {
		return time.Time{}, err
	}
	instant, err := bucket.ParseTime(spelled, time.UTC)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s is not a time; write it like 2026-03-02T15:00:00Z", v.Quoted())
	}
	return instant, nil
}

// commonLayouts spare what databases, pandas and programs write the slower respelling.
var commonLayouts = []string{time.DateTime, time.DateTime + "Z07", time.DateTime + "Z07:00", "2006-01-02T15:04:05", "20060102T150405Z07"}

var spelledTime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(\d{1,4}|[a-z]{3,9})([-./ ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-./, ]+(\d{1,4})` +
		`(?:(?:T|,? +|,? at )(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([ap]m)?)? ?(?:z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?(?: utc)?$`)
})

// respell writes a date as people and spreadsheets spell it in the ISO way.
func (v Value) respell(text string) (string, error) {
	parts := spelledTime().FindStringSubmatch(prose.OneLine(text))
	if parts == nil {
		return text, nil
	}
	first := parts[1]
	mark := parts[2]
	second := parts[3]
	year := parts[4]
	day := number(first)
	month := number(second)
	order := ""
	if v.format != nil {
		order = v.format.dates
	}
	// Either end may be a year of two digits.
	shortYears := len(first) == 2 && day > 0 && len(year) <= 2
	if order == YearFirst && !shortYears {
		order = ""
	}
	switch {
	case len(first) == 4 && day > 0, order == YearFirst:
		year, day, month = first, number(year), monthOf(second)
	case day == 0:
		day = number(second)
		month = monthOf(first)
	case month == 0:
		month = monthOf(second)
	case order == MonthFirst, order == "" && month > 12:
		day, month = month, day
	case order == "" && shortYears:
		return "", fmt.Errorf("%s %w", v.Quoted(), ErrYearOrder)
	case order == "" && mark != "." && day <= 12 && day != month:
		return "", fmt.Errorf("%s %w", v.Quoted(), ErrDateOrder)
	}
	if len(year) == 2 {
		year = "20" + year
	}
	spelled := fmt.Sprintf("%s-%02d-%02d", year, month, day)
	if hour := number(parts[5]); parts[5] != "" {
		if half := strings.ToLower(parts[7]); half == "am" && hour == 12 {
			hour = 0
		} else if half == "pm" && hour < 12 {
			hour += 12
		}
		spelled += fmt.Sprintf("T%02d%s", hour, parts[6])
	}
	return spelled + parts[8], nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func monthOf(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(name)) {
			return int(month)
		}
	}
	return number(name)
}
