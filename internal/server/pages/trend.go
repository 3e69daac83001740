package pages

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/monitors"
)

// trend is a small line, in a box of 100 by 24.
type trend struct {
	Name, Path, Latest, Arrow string
	Alerting                  bool
}

// trendMetric is the pass rate where that is what the evaluator's conditions watch, and otherwise the mean.
func trendMetric(conditions []monitors.Alert, evaluator string, points series) string {
	if slices.ContainsFunc(conditions, func(a monitors.Alert) bool { return a.Evaluator == evaluator && a.Metric == monitors.MetricPassRate }) {
		return monitors.MetricPassRate
	}
	return points.drawnAs(monitors.MetricMean)
}

// newTrend draws points on the scale of their peers, which include them, so that the lines can be compared.
func newTrend(name, metric string, points, peers series, within bucket.Range) trend {
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, p := range peers {
		if value := p.Figure(metric); value != nil {
			low = min(low, *value)
			high = max(high, *value)
		}
	}
	// Stretched to the full height, a steady series' noise would look like news.
	height := max(high-low, 0.25*math.Abs(high), 1e-9)
	t := trend{Name: name}
	var path strings.Builder
	for i, p := range points {
		value := p.Figure(metric)
		if value == nil {
			continue
		}
		x := min(100, 100*p.BucketEnd.Sub(within.Start).Seconds()/within.Length().Seconds())
		y := 12 - 20*(*value-(low+high)/2)/height
		if i == 0 || points[i-1].Mean == nil || points[i-1].Version != p.Version {
			fmt.Fprintf(&path, "M%.1f %.1f", x-0.5, y)
		}
		fmt.Fprintf(&path, "L%.1f %.1f", x, y)
		t.Latest = formatMetric(metric, value)
	}
	t.Path = path.String()
	return t
}

// mark flags the trend if one of the alerts is unresolved and about it.
func (t *trend) mark(alerts []results.Alert, about func(results.Alert) bool) {
	if i := slices.IndexFunc(alerts, func(a results.Alert) bool { return a.Active() && about(a) }); i >= 0 {
		t.Alerting = true
		t.Arrow = arrows[alerts[i].Direction]
	}
}
