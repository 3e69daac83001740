package alert

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// breach is what a breaching bucket says about its alert.
type breach struct {
	kind, direction string
	// since is the bucket in which the change began.
	since     time.Time
	observed  float64
	low, high *float64
	levels    *anomaly.Levels
	summary   string
}

// Format writes a metric's value for people: a rate as a percentage.
func Format(metric string, value float64) string { return format(metric, value, 3) }

func format(metric string, value float64, digits int) string {
	unit := ""
	if metric == monitors.MetricPassRate || metric == monitors.MetricErrorRate {
		// A level is fitted, and so only ever comes very near to nothing.
		value = math.Round(value*1e8) / 1e6
		unit = "%"
	}
	decimals := digits - 1 - int(math.Floor(math.Log10(math.Abs(value))))
	if value == 0 || decimals <= 0 {
		return strconv.FormatFloat(value, 'f', 0, 64) + unit
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', min(12, decimals), 64), "0"), ".") + unit
}

// formatApart writes a value with as many digits as tell it from another.
func formatApart(metric string, value, other float64) string {
	digits := 3
	for digits < 7 && value != other && format(metric, value, digits) == format(metric, other, digits) {
		digits++
	}
	return format(metric, value, digits)
}

// MetricName is what people call a metric.
func MetricName(metric string) string {
	name := map[string]string{
		monitors.MetricMin: "lowest value", monitors.MetricMax: "highest value", monitors.MetricStddev: "standard deviation",
		monitors.MetricP50: "median", monitors.MetricP95: "95th percentile",
	}[metric]
	return cmp.Or(name, strings.ReplaceAll(metric, "_", " "))
}

// Subject names a metric of an evaluator in a segment, to start a sentence.
func Subject(metric, evaluator, segment string) string {
	subject := "The " + MetricName(metric) + " of " + evaluator
	if metric == monitors.MetricPopulation {
		subject = "The number of units"
	}
	if segment != results.WholeBucket {
		subject += " for " + segment
	}
	return subject
}

// over says how long buckets lasted, as in " over 3 hours", and nothing for one.
func (c *Condition) over(first, last time.Time) string {
	width := time.Hour
	unit := "hours"
	if c.Calendar.Daily {
		width = 24 * time.Hour
		unit = "days"
	}
	if count := last.Sub(first).Round(width)/width + 1; count > 1 {
		return fmt.Sprintf(" over %d %s", count, unit)
	}
	return ""
}

func (c *Condition) describeThreshold(segment string, sample stats.Summary, start, first time.Time) *breach {
	b := &breach{kind: results.KindThreshold, direction: results.Down, since: start, observed: sample.Mean, low: c.Threshold}
	if c.watches(results.Up) {
		b.direction = results.Up
		b.low = nil
		b.high = c.Threshold
	}
	relation := map[string]string{"<": "below", "<=": "at or below", ">": "above", ">=": "at or above"}[c.Op]
	b.summary = fmt.Sprintf("%s is %s%s, %s the threshold of %s.", Subject(c.Metric, c.Evaluator, segment),
		formatApart(c.Metric, sample.Mean, *c.Threshold), c.over(first, start), relation, format(c.Metric, *c.Threshold, 7))
	return b
}

func (c *Condition) describeAnomaly(segment, direction string, result *anomaly.Result) *breach {
	f := result.Finding
	b := &breach{direction: direction, since: f.Since, observed: f.Observed, low: &f.Band.Low, high: &f.Band.High}
	subject := Subject(c.Metric, c.Evaluator, segment)
	over := c.over(f.Since, f.Until)
	moved := "fell"
	drifted := "has drifted down"
	if f.Rose {
		moved = "rose"
		drifted = "has drifted up"
	}
	number := func(value float64) string { return Format(c.Metric, value) }
	expected := fmt.Sprintf("%s was expected (%s to %s)", number(f.Band.Expected), number(f.Band.Low), number(f.Band.High))
	switch {
	case result.State == anomaly.NewLevel:
		b.kind = results.KindNewLevel
		b.summary = fmt.Sprintf("%s is at a new level: it %s from %s to %s and has stayed there.",
			subject, moved, number(f.Levels.Before), number(f.Levels.After))
	case f.Shape == anomaly.Jitter:
		b.kind = results.KindVariability
		b.summary = fmt.Sprintf("%s has swung %.1f times as widely as usual%s.", subject, f.Ratio, over)
	case f.Shape == anomaly.Spread:
		b.kind = results.KindVariability
		b.summary = fmt.Sprintf("%s hides a change: single scores have been %.1f times as far apart as usual%s.", subject, f.Ratio, over)
	case f.Shape == anomaly.Drift:
		b.kind = results.KindDrift
		b.summary = fmt.Sprintf("%s %s to %s%s; %s.", subject, drifted, number(f.Observed), over, expected)
	default:
		b.kind = results.KindShift
		b.summary = fmt.Sprintf("%s %s to %s%s; %s.", subject, moved, number(f.Observed), over, expected)
		if f.Shape == anomaly.Sudden {
			b.kind = results.KindSudden
		}
	}
	if f.OfLevel() {
		b.levels = &f.Levels
	}
	return b
}

// describe makes an alert tell of its newest breach.
func (b *breach) describe(a *results.Alert) {
	a.Kind = b.kind
	a.Direction = b.direction
	a.Summary = results.Text(b.summary)
	a.Observed = &b.observed
	a.ExpectedLow = b.low
	a.ExpectedHigh = b.high
	if b.levels != nil {
		a.LevelAfter = &b.levels.After
		if a.LevelBefore == nil {
			a.LevelBefore = &b.levels.Before
		}
	}
}
