package bucket

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // containers often have no zone files
)

// LoadZone finds a time zone by its IANA name.
func LoadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf(`unknown time zone %q; use an IANA name, with its capitals, such as "UTC", "Europe/Paris" or "America/New_York"`, name)
	}
	return zone, nil
}

// ParseTime reads a date, or a date and time. One with no offset is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	spelled := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", "T15", ""} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", ""} {
			if t, err := time.ParseInLocation(time.DateOnly+clock+offset, spelled, zone); err == nil {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write it like 2026-03-02 or 2026-03-02T15:00:00Z", text)
}
