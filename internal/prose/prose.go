// Package prose writes text and numbers for people, the same way in every interface.
package prose

import (
	"fmt"
	"strings"
	"time"
	"unicode"
)

// OneLine turns each run of white space into one space, so that outside text cannot pass for a line of Assay's own.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clip shortens text, visibly, to at most a number of characters, which is at least 1.
func Clip(text string, length int) string {
	kept := 0
	characters := 0
	for at := range text {
		characters++
		if characters == length {
			kept = at
		} else if characters > length {
			return text[:kept] + "…"
		}
	}
	return text
}

// Brief is text as one line of at most a number of characters.
func Brief(text string, length int) string { return Clip(OneLine(text), length) }

// Count writes a number with its noun, as in "1 bucket" and "2 buckets".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Number writes a statistic to at most three decimals.
func Number(value float64) string {
	text := strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.3f", value), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}

// Percent writes a rate to a tenth of a percent, and never rounds it to all or none.
func Percent(rate float64) string {
	const noise = 1e-9 // of floating point
	switch {
	case rate > 0.999 && rate < 1-noise:
		return ">99.9%"
	case rate < 0.001 && rate > noise:
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*rate)
}

// Time writes an instant for a sentence, to the minute and in UTC.
func Time(instant time.Time) string { return instant.UTC().Format("2006-01-02 15:04 UTC") }

// Printable replaces control characters other than newlines and tabs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}
