package pages

import (
	"cmp"
	"context"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

// segmentRow is one segment's total over a period.
type segmentRow struct {
	results.Total
	URL   string
	Trend trend
	Bar   share
	// Low and High are the pass rate's interval.
	Low, High *float64
}

// readSegments lists the worst segments of one version of an evaluator.
func readSegments(ctx context.Context, s *service.Session, filter results.MetricFilter, alerts []results.Alert, link func(segment string) string) ([]segmentRow, error) {
	filter.BySegment = true
	totals, err := s.MetricTotals(ctx, filter, results.Steps{})
	rows := make([]segmentRow, len(totals))
	for i, total := range totals {
		row := segmentRow{Total: total, URL: link(total.Segment)}
		row.Trend.mark(alerts, func(a results.Alert) bool { return a.Segment == total.Segment && a.Evaluator == total.Evaluator })
		row.Bar = share{Share: *cmp.Or(total.PassRate, new(0.0)), Bad: row.Trend.Alerting}
		row.Low, row.High = metricInterval(&total.Metric, monitors.MetricPassRate)
		rows[i] = row
	}
	return rows, err
}

// drawSegments gives each row its line. A week's total would hide that a segment fell an hour ago.
func (h *history) drawSegments(ctx context.Context, s *service.Session, filter results.MetricFilter, rows []segmentRow) error {
	if len(rows) == 0 {
		return nil
	}
	filter.BySegment = true
	filter.Page = results.Page{}
	for _, row := range rows {
		filter.Among = append(filter.Among, row.Segment)
	}
	totals, err := s.MetricTotals(ctx, filter, h.detail().TrendSteps())
	all := seriesOf(totals)
	metric := trendMetric(h.monitor.Alerts, filter.Evaluator, all)
	points := groupBy(all, func(p results.SegmentMetric) string { return p.Segment })
	for i := range rows {
		drawn := newTrend(rows[i].Segment, metric, points[rows[i].Segment], all, filter.Range)
		rows[i].Trend.Path = drawn.Path
		rows[i].Trend.Latest = drawn.Latest
	}
	return err
}
