package pages

import (
	"context"
	"slices"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const (
	confidence = 0.95
	// longestHourly is the longest window drawn hour by hour; past it, a pixel would hold several.
	longestHourly = 35 * web.Day
	// longestDetail bounds the segments and distributions, which read many rows for each that a chart does.
	longestDetail = 90 * web.Day
)

// history is a monitor's results in one segment over a window, ready to draw.
type history struct {
	monitor *monitors.Monitor
	window  web.Window
	segment string // "" is the whole bucket

	points       []results.SegmentMetric
	alerts       []results.Alert
	expectations []results.Expectation
}

// byDay tells whether each point is a day of hourly buckets.
func (h *history) byDay() bool { return !h.monitor.Calendar.Daily && h.window.Length() > longestHourly }

// detail is the part of the window that segments and distributions cover.
func (h *history) detail() web.Window {
	w := h.window
	if w.Length() > longestDetail+web.Day {
		w.Start = w.End.Add(-longestDetail)
	}
	return w
}

// read reads one evaluator's results, or with "" all.
func (h *history) read(ctx context.Context, s *service.Session, evaluator string) error {
	filter := results.MetricFilter{Monitors: []string{h.monitor.Name}, Range: h.window.Range, Evaluator: evaluator, Segment: h.segment}
	alerts := func() (err error) {
		h.alerts, err = s.Alerts(ctx, service.AlertQuery{Monitor: h.monitor.Name, Evaluator: evaluator, Since: h.window.Start})
		return err
	}
	if h.byDay() {
		days := h.monitor.Calendar
		days.Daily = true
		return web.Together(alerts, func() error {
			totals, err := s.MetricTotals(ctx, filter, results.Steps{Origin: days.At(h.window.Start).Start, Width: web.Day})
			h.points = seriesOf(totals)
			return err
		})
	}
	return web.Together(alerts, func() (err error) {
		h.points, err = s.Metrics(ctx, filter)
		return err
	}, func() (err error) {
		h.expectations, err = s.Expectations(ctx, results.ExpectationFilter{
			Monitor: h.monitor.Name, Evaluator: evaluator, Segment: orWhole(h.segment), From: h.window.Start, To: h.window.End,
		})
		return err
	})
}

func orWhole(segment string) string {
	if segment == "" {
		return results.WholeBucket
	}
	return segment
}

// series is one evaluator's points, oldest first.
type series []results.SegmentMetric

func seriesOf(totals []results.Total) series {
	points := make(series, len(totals))
	for i, total := range totals {
		points[i] = total.SegmentMetric
	}
	return points
}

func (h *history) of(evaluator string) series {
	var found series
	for _, point := range h.points {
		if point.Evaluator == evaluator {
			found = append(found, point)
		}
	}
	return found
}

// newestVersion leaves out the versions that must not be averaged with it.
func (s series) newestVersion() series {
	return slices.DeleteFunc(slices.Clone(s), func(p results.SegmentMetric) bool { return p.Version != s[len(s)-1].Version })
}

// isRate tells whether every value is 1 for a pass or 0 for a failure, so that the mean is the pass rate.
func (s series) isRate() bool {
	binary := func(value *float64) bool { return value == nil || *value == 0 || *value == 1 }
	return !slices.ContainsFunc(s, func(p results.SegmentMetric) bool {
		return !binary(p.MinValue) || !binary(p.MaxValue) || p.ValueSum-p.PassedSum > 1e-6 || p.PassedSum-p.ValueSum > 1e-6
	})
}

// drawnAs names the metric under which another is drawn.
func (s series) drawnAs(metric string) string {
	if metric == monitors.MetricMean && s.isRate() {
		return monitors.MetricPassRate
	}
	return metric
}

func isShare(metric string) bool {
	return metric == monitors.MetricPassRate || metric == monitors.MetricErrorRate
}

func formatMetric(metric string, value *float64) string {
	if isShare(metric) {
		return optional(percent)(value)
	}
	return optional(number)(value)
}

func metricInterval(m *results.Metric, metric string) (low, high *float64) {
	switch {
	case metric == monitors.MetricPassRate && m.PassRate != nil && m.EffectiveN > 0:
		interval := stats.Wilson(*m.PassRate, m.EffectiveN, confidence)
		return &interval.Low, &interval.High
	case metric != monitors.MetricMean:
		return nil, nil
	case m.CILow == nil && m.Mean != nil && m.Stddev != nil: // a total of several buckets
		if interval, ok := (stats.Summary{N: m.EffectiveN, Mean: *m.Mean, Stddev: *m.Stddev}).Interval(nil, confidence); ok {
			return &interval.Low, &interval.High
		}
	}
	return m.CILow, m.CIHigh
}
