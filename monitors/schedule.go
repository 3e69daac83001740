package monitors

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is a monitor's cron line. With no line, a monitor runs only when asked.
type Schedule struct {
	Line string

	every time.Duration
	// wall is matched against clock readings that are written as UTC, because
	// the library skips a time that a zone lacks and repeats one it has twice.
	wall cron.Schedule
	zone *time.Location
}

// UnmarshalText keeps the line, which is parsed once the time zone is known.
func (s *Schedule) UnmarshalText(text []byte) error {
	s.Line = string(text)
	return nil
}

func (s *Schedule) validate(zone *time.Location, at Place) {
	parsed, err := parseSchedule(s.Line, zone)
	if err != nil {
		at.Errorf("%v", err)
		return
	}
	*s = parsed
}

const cronAdvice = `write minute, hour, day, month and weekday, as in "20 * * * *", or "@hourly", "@daily" or "@every 30m"`

// parseSchedule reads a cron line whose times are in a zone.
func parseSchedule(line string, zone *time.Location) (Schedule, error) {
	fields := strings.Fields(strings.ToLower(line))
	s := Schedule{Line: strings.TrimSpace(line), zone: zone}
	switch {
	case len(fields) == 0:
		return s, nil
	case strings.Contains(fields[0], "="):
		return Schedule{}, errors.New("cannot name a time zone; set the monitor's `timezone` instead")
	case fields[0] == "@every":
		var every Duration
		if err := every.UnmarshalText([]byte(strings.Join(fields[1:], ""))); err != nil {
			return Schedule{}, err
		}
		s.every = every.Duration
		if s.every < time.Second {
			return Schedule{}, errors.New("@every needs at least a second")
		}
		return s, nil
	case len(fields) == 5:
		fields[4] = sundayAsZero(fields[4])
	}
	var err error
	s.wall, err = cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return Schedule{}, fmt.Errorf("%q is not a cron line (%w); %s", line, err, cronAdvice)
	}
	// The library looks five years ahead, which from any date takes in a leap day.
	if s.wall.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Schedule{}, fmt.Errorf("%q never fires, since no date matches it; check the day and the month", line)
	}
	return s, nil
}

var rangeToSeven = regexp.MustCompile(`^([0-6])-7$`)

// sundayAsZero accepts crontab's other number for Sunday, which the library refuses.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		parts[i] = rangeToSeven.ReplaceAllString(part, "$1-6,0")
		if part == "7" {
			parts[i] = "0"
		}
	}
	return strings.Join(parts, ",")
}

// Manual tells that there is no schedule.
func (s Schedule) Manual() bool { return s.every == 0 && s.wall == nil }

// Next is the first tick after an instant, or the zero time if there is none.
// A time that the zone repeats fires once, and one it skips fires as the gap
// ends. Ticks of @every are aligned, so that every server has the same ones.
func (s Schedule) Next(after time.Time) time.Time {
	switch {
	case s.Manual():
		return time.Time{}
	case s.every > 0:
		return after.Truncate(s.every).Add(s.every).UTC()
	}
	_, offset := after.In(s.zone).Zone()
	reading := after.UTC().Add(time.Duration(offset) * time.Second)
	for {
		reading = s.wall.Next(reading)
		if reading.IsZero() {
			return reading
		}
		if tick := whenClockReaches(reading, s.zone); tick.After(after) {
			return tick
		}
	}
}

// whenClockReaches is the first instant at which a zone's clocks show a reading or a later one.
func whenClockReaches(reading time.Time, zone *time.Location) time.Time {
	const beyondAnyOffset = 24 * time.Hour
	for from := reading.Add(-beyondAnyOffset).In(zone); ; {
		_, offset := from.Zone()
		_, end := from.ZoneBounds()
		instant := reading.Add(-time.Duration(offset) * time.Second)
		switch {
		case instant.Before(from):
			return from.UTC()
		case !end.After(from) || instant.Before(end):
			return instant
		}
		from = end
	}
}

// Latest is the last tick at or before an instant, or the zero time if there is none.
func (s Schedule) Latest(now time.Time) time.Time {
	const longestGap = 16 * 365 * 24 * time.Hour
	if s.every > 0 {
		return now.Truncate(s.every).UTC()
	}
	var latest time.Time
	for back := time.Minute; latest.IsZero() && back < longestGap && !s.Manual(); back *= 2 {
		for tick := s.Next(now.Add(-back)); !tick.IsZero() && !tick.After(now); tick = s.Next(tick) {
			latest = tick
		}
	}
	return latest
}
