package alert

import (
	"cmp"
	"math"
	"time"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// resolveScale settles an undeclared scale. Only zeros and ones vary as much as their mean allows.
func resolveScale(s evaluators.Scale, readings []results.Reading) evaluators.Scale {
	if !s.Undeclared {
		return s
	}
	for _, r := range readings {
		if math.Abs(r.Stddev*r.Stddev*(r.N-1)/r.N-r.Value*(1-r.Value)) > 1e-6 {
			return evaluators.Scale{}
		}
	}
	return evaluators.PassOrFail
}

// Condition is one of a monitor's conditions, on the current version of its evaluator.
type Condition struct {
	*monitors.Alert
	Version  string
	Scale    evaluators.Scale
	Calendar bucket.Calendar
}

// isRate tells whether the metric is a share of units.
func (c *Condition) isRate() bool {
	return c.IsRate() || c.Metric == monitors.MetricMean && c.Scale.Binary
}

// watches tells whether a move in a direction can breach the condition.
func (c *Condition) watches(direction string) bool {
	wanted := c.Direction
	switch {
	case !c.Anomalous() && c.Op[0] == '<':
		wanted = results.Down
	case !c.Anomalous():
		wanted = results.Up
	case wanted == monitors.DirectionWorse:
		wanted = c.worse()
	}
	return wanted == direction || wanted == monitors.DirectionBoth || wanted == ""
}

func (c *Condition) worse() string {
	switch c.Metric {
	case monitors.MetricPassRate:
		return results.Down
	case monitors.MetricErrorRate, monitors.MetricStddev:
		return results.Up
	case monitors.MetricPopulation:
		return ""
	}
	return c.Scale.Worse
}

func (c *Condition) covers(segment string) bool {
	return c.On == monitors.OnBoth || (c.On == monitors.OnBucket) == (segment == results.WholeBucket)
}

// owns tells whether an alert is one that the condition, as it stands, could have raised.
// The version does not matter: an edit to the evaluator does not end an incident.
func (c *Condition) owns(a *results.Alert) bool {
	return a.Alert == c.Name && a.Evaluator == c.Evaluator && a.Metric == c.Metric &&
		a.Kind != results.KindJudgeDrift && (a.Kind != results.KindThreshold) == c.Anomalous() &&
		c.covers(a.Segment) && (c.watches(a.Direction) || a.Kind == results.KindVariability)
}

// allows tells whether a threshold has been moved so that an alert's last breach would be none.
func (c *Condition) allows(a *results.Alert) bool {
	return !c.Anomalous() && a.Observed != nil && *cmp.Or(a.ExpectedLow, a.ExpectedHigh, c.Threshold) != *c.Threshold && !c.past(*a.Observed)
}

// missingIsZero tells whether a segment is evaluated as 0 in the buckets where it has no units.
func (c *Condition) missingIsZero() bool {
	return c.Metric == monitors.MetricPopulation && c.MinCount == 0
}

// absenceMatters tells whether a bucket without a segment can give that segment an expectation or a breach.
func (c *Condition) absenceMatters() bool {
	return c.missingIsZero() && (c.Anomalous() || c.past(0) || *c.Smooth > 1)
}

// patience is how many buckets evidence is gathered over, where they are thin or empty.
func (c *Condition) patience() int {
	if c.Calendar.Daily {
		return 7
	}
	return 24
}

// span is the length of so many buckets, with room for a change of the clocks.
func (c *Condition) span(buckets int) time.Duration {
	if c.Calendar.Daily {
		return time.Duration(buckets)*24*time.Hour + 2*time.Hour
	}
	return time.Duration(buckets) * time.Hour
}

// pageSize is about 4 MB of readings: four weeks of 70 segments.
const pageSize = 50_000

// Query asks for the history that evaluating the condition needs, and no more.
func (c *Condition) Query(monitor string) results.HistoryQuery {
	query := results.HistoryQuery{
		Monitor: monitor, Alert: c.Name, Evaluator: c.Evaluator, Version: c.Version, Metric: c.Metric,
		Segments: c.On != monitors.OnBucket, Anomalous: c.Anomalous(), Ranked: !c.Anomalous() && !c.HasInterval() && !c.IsFact(),
		MinCount: c.MinCount, MissingIsZero: c.missingIsZero(),
		Context: c.span(*c.For + *c.Smooth + 2*c.patience()), PageSize: pageSize,
	}
	if c.Anomalous() {
		query.Context = max(query.Context, c.detection().History())
	}
	return query
}
