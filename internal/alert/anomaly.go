package alert

import (
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

func (c *Condition) detection() anomaly.Options {
	measure := anomaly.Measure{Kind: anomaly.Statistic, Min: c.Scale.Min, Max: c.Scale.Max}
	switch {
	case c.isRate():
		measure = anomaly.Measure{Kind: anomaly.Share, Max: 1, AllOrNothing: true}
	case c.Metric == monitors.MetricPopulation:
		measure = anomaly.Measure{Kind: anomaly.Count}
	case c.Metric == monitors.MetricMean && c.Scale.Max > c.Scale.Min:
		measure.Kind = anomaly.Share
	case c.Metric == monitors.MetricMean:
		measure.Kind = anomaly.Mean
	case c.Metric == monitors.MetricStddev:
		measure.Min = 0
		measure.Max = c.Scale.Max - c.Scale.Min
	}
	return anomaly.Options{
		Measure: measure, Daily: c.Calendar.Daily, Zone: c.Calendar.Zone,
		Sensitivity: slices.Index(monitors.Sensitivities, c.Sensitivity) - 1,
	}
}

// detect gives the steps of a series from its reading at first on. Readings
// before the evaluation's start keep the states that earlier runs gave them.
func (t *conditionEvaluation) detect(s *series, first int, stored []*results.Alert) (steps []step, expectations []expectation) {
	detector := anomaly.New(t.detection())
	if len(s.learnt) > 0 {
		detector.Learn(t.seed(s, stored))
	}
	for i, r := range s.readings {
		point := t.pointOf(s.segment, r)
		state := anomaly.Normal
		if marked, ok := s.states[r.Start.Unix()]; ok {
			state = anomaly.State(marked)
		}
		if i < first {
			detector.Recall(point, state)
			continue
		}
		var result anomaly.Result
		switch {
		case t.replay:
			result = detector.Test(point)
		case r.Start.Before(t.from):
			result = detector.Review(point, state)
		default:
			result = detector.Test(point)
			band, hasBand := result.Band()
			expectations = append(expectations, expectation{r.Start.Unix(), result.State, r.Value, band, hasBand})
		}
		steps = append(steps, t.stepOf(s.segment, r.Start, &result))
	}
	return steps, expectations
}

func (t *conditionEvaluation) pointOf(segment string, r results.Reading) anomaly.Point {
	point := anomaly.Point{Start: r.Start, N: r.N, Value: r.Value, Stddev: r.Stddev}
	if segment != results.WholeBucket {
		point.Peers = t.peers[r.Start.Unix()]
	}
	return point
}

func (c *Condition) stepOf(segment string, start time.Time, result *anomaly.Result) step {
	now := step{start: start, result: result, clear: true}
	finding := result.Finding
	if finding == nil {
		return now
	}
	direction := results.Down
	if finding.Rose {
		direction = results.Up
	}
	// More variability is worse, whichever way the level is watched.
	wanted := c.watches(direction)
	if !finding.OfLevel() {
		wanted = c.Direction == monitors.DirectionBoth || finding.Rose && c.Direction == monitors.DirectionWorse
	}
	if wanted {
		now.clear = false
		now.breach = c.describeAnomaly(segment, direction, result)
	}
	return now
}
