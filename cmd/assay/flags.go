package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
)

// choice is a flag with a few allowed values.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	*c.value = strings.ToLower(value)
	if !slices.Contains(c.allowed, *c.value) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// timeFlag is a time as typed. One with no offset is in the monitor's time zone.
type timeFlag string

func (t *timeFlag) String() string { return string(*t) }
func (*timeFlag) Type() string     { return "time" }

func (t *timeFlag) Set(text string) error {
	*t = timeFlag(text)
	_, err := bucket.ParseTime(text, time.UTC)
	return err
}

// in returns the time, or zero if the flag was not given.
func (t *timeFlag) in(zone *time.Location) time.Time {
	instant, _ := bucket.ParseTime(string(*t), zone)
	return instant
}
