package pages

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/monitors"
)

// chart is what assets/charts.js draws. Times are Unix seconds, and the lists from Start on have an entry a point.
type chart struct {
	Name    string `json:"name"`
	Zone    string `json:"zone"`
	From    int64  `json:"from"`
	To      int64  `json:"to"`
	Step    int64  `json:"step"`
	Daily   bool   `json:"daily"`
	Percent bool   `json:"percent"`
	Bars    bool   `json:"bars"`
	// Min and Max are the ends of the values' scale, where it has any.
	Min *float64 `json:"min"`
	Max *float64 `json:"max"`
	// Link is where a point leads, once its from and to are set.
	Link       string      `json:"link"`
	Thresholds []threshold `json:"thresholds"`
	Alerts     []period    `json:"alerts"`
	Versions   []int64     `json:"versions"`

	Start        []int64    `json:"start"`
	End          []int64    `json:"end"`
	Scored       []int64    `json:"scored"`
	Value        []*float64 `json:"value"`
	Low          []*float64 `json:"low"`
	High         []*float64 `json:"high"`
	ExpectedLow  []*float64 `json:"expected_low"`
	ExpectedHigh []*float64 `json:"expected_high"`

	Learning bool `json:"-"`
}

type threshold struct {
	Value float64 `json:"value"`
	Label string  `json:"-"`
}

type period struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// point is one entry of each of a chart's lists.
type point struct {
	start, end                                  time.Time
	scored                                      int64
	value, low, high, expectedLow, expectedHigh *float64
}

func newChart(name string, w web.Window, step time.Duration, link string) *chart {
	return &chart{
		Name: name, Zone: w.Calendar.Zone.String(), From: w.Start.Unix(), To: w.End.Unix(), Step: int64(step.Seconds()), Daily: step >= web.Day,
		Link: link, Thresholds: []threshold{}, Alerts: []period{}, Versions: []int64{},
	}
}

func (c *chart) add(p point) {
	c.Start = append(c.Start, p.start.Unix())
	c.End = append(c.End, p.end.Unix())
	c.Scored = append(c.Scored, p.scored)
	c.Value = append(c.Value, p.value)
	c.Low = append(c.Low, p.low)
	c.High = append(c.High, p.high)
	c.ExpectedLow = append(c.ExpectedLow, p.expectedLow)
	c.ExpectedHigh = append(c.ExpectedHigh, p.expectedHigh)
}

func (c *chart) JSON() (string, error) {
	text, err := json.Marshal(c)
	return string(text), err
}

func known(value *float64) bool { return value != nil }

func (c *chart) HasInterval() bool { return slices.ContainsFunc(c.Low, known) }

func (c *chart) HasBand() bool { return slices.ContainsFunc(c.ExpectedLow, known) }

// chart draws one metric of an evaluator, or returns nil if it has no value in the window.
func (h *history) chart(evaluator, metric string) *chart {
	points := h.of(evaluator)
	step := time.Hour
	if h.byDay() || h.monitor.Calendar.Daily {
		step = web.Day
	}
	c := newChart(capital(alert.MetricName(metric)), h.window, step,
		scoresURL(results.ScoreFilter{Monitor: h.monitor.Name, Evaluator: evaluator, Segment: h.segment, Range: h.window.Range}))
	// A young monitor's few points would otherwise huddle at the right edge.
	if first := slices.IndexFunc(h.points, func(p results.SegmentMetric) bool { return p.Population > 0 }); first >= 0 && h.window.Preset != "" {
		c.From = h.points[first].BucketStart.Unix()
		points = slices.DeleteFunc(points, func(p results.SegmentMetric) bool { return p.BucketStart.Unix() < c.From })
	}
	c.Percent = isShare(metric)
	if c.Percent {
		c.Min = new(0.0)
		c.Max = new(1.0)
	}
	asMean := points.drawnAs(monitors.MetricMean)
	drawn := func(of, tested string) bool {
		return of == evaluator && (tested == metric || tested == monitors.MetricMean && asMean == metric)
	}
	expected := map[int64]results.Expectation{}
	for _, e := range h.expectations {
		if drawn(e.Evaluator, e.Metric) {
			expected[e.BucketStart.Unix()] = e
			c.Learning = e.State == "learning"
		}
	}
	for i, p := range points {
		if i > 0 && p.BucketStart.After(points[i-1].BucketEnd.Add(step/2)) { // the line breaks where buckets are missing
			c.add(point{start: points[i-1].BucketEnd, end: p.BucketStart})
		}
		if i > 0 && p.Version != points[i-1].Version {
			c.Versions = append(c.Versions, p.BucketStart.Unix())
		}
		band := expected[p.BucketStart.Unix()]
		low, high := metricInterval(&p.Metric, metric)
		c.add(point{p.BucketStart, p.BucketEnd, p.Scored, p.Figure(metric), low, high, band.ExpectedLow, band.ExpectedHigh})
	}
	if !slices.ContainsFunc(c.Value, known) {
		return nil
	}
	for _, condition := range h.conditions() {
		// An hour's threshold says nothing about a day's count.
		if drawn(condition.Evaluator, condition.Metric) && condition.Threshold != nil && (!h.byDay() || metric != monitors.MetricPopulation) {
			c.Thresholds = append(c.Thresholds, threshold{*condition.Threshold, fmt.Sprintf("%s %s", condition.Op, formatMetric(metric, condition.Threshold))})
		}
	}
	for _, span := range alert.Spans(h.alerts, h.monitor.Calendar, h.window.Range, func(a results.Alert) bool {
		return drawn(a.Evaluator, a.Metric) && (h.segment == "" || a.Segment == h.segment)
	}) {
		c.Alerts = append(c.Alerts, period{span.Start.Unix(), span.End.Unix()})
	}
	return c
}

// conditions lists those that are tested on the history's segment.
func (h *history) conditions() []monitors.Alert {
	elsewhere := monitors.OnSegments
	if h.segment != "" {
		elsewhere = monitors.OnBucket
	}
	return slices.DeleteFunc(slices.Clone(h.monitor.Alerts), func(a monitors.Alert) bool { return a.On == elsewhere })
}
