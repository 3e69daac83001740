package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const (
	alertsOnOverview = 5
	trendsOnOverview = 3
)

// overviewPresets stop at a month, since the overview reads every monitor's buckets.
var overviewPresets = presets[:3]

// monitorSummary is a row of the overview, and of the API's list of monitors.
type monitorSummary struct {
	monitorStatus
	Evaluations int64 `json:"evaluations"`
	// AlertRate is the share of the period's buckets that were inside an alert.
	AlertRate *float64 `json:"alert_rate"`
	CostUSD   float64  `json:"cost_usd"`
	Trends    []trend  `json:"-"`
}

type overview struct {
	Window   window
	Monitors []monitorSummary
	// alerts are the unresolved ones, and those that reach into the window.
	alerts []results.Alert
}

func readOverview(r *request) (*overview, error) {
	q := r.query()
	o := &overview{Window: newWindow(cmp.Or(q.choice("range", overviewPresets...), "7d"), utcHours), Monitors: []monitorSummary{}}
	if err := q.err(); err != nil {
		return nil, err
	}
	return o, r.read(func(ctx context.Context, session *service.Session) error {
		statuses, err := session.Status(ctx, session.Now())
		if err != nil {
			return err
		}
		var filter results.MetricFilter
		for _, status := range statuses {
			filter.Monitors = append(filter.Monitors, status.Monitor)
		}
		o.Window.settle(publishedUntil(statuses))
		totals, err := o.readPeriod(ctx, session, filter)
		if err == nil && len(totals) > 0 && !slices.ContainsFunc(totals, func(t results.Total) bool { return t.Population > 0 }) {
			// Finding the newest units of all monitors is slow, so it waits until the period is seen to have none.
			o.Window.Range = bucket.Range{}
			if err := o.Window.settleOn(ctx, session, filter.Monitors...); err != nil {
				return err
			}
			totals, err = o.readPeriod(ctx, session, filter)
		}
		totalsOf := groupBy(totals, func(t results.Total) string { return t.Monitor })
		alertsOf := groupBy(o.alerts, func(a results.Alert) string { return a.Monitor })
		for _, status := range statuses {
			o.Monitors = append(o.Monitors, summarize(newMonitorStatus(status, session.Now()), o.Window.Range, totalsOf[status.Monitor], alertsOf[status.Monitor]))
		}
		return err
	})
}

// readPeriod reads the window's totals and alerts.
func (o *overview) readPeriod(ctx context.Context, s *service.Session, filter results.MetricFilter) (totals []results.Total, err error) {
	filter.Range = o.Window.Range
	err = together(func() (err error) {
		totals, err = s.MetricTotals(ctx, filter, o.Window.trendSteps())
		return err
	}, func() (err error) {
		o.alerts, err = s.Alerts(ctx, service.AlertQuery{Since: o.Window.Start})
		return err
	})
	return totals, err
}

func groupBy[Row any](rows []Row, key func(Row) string) map[string][]Row {
	groups := map[string][]Row{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
}

func summarize(status monitorStatus, within bucket.Range, totals []results.Total, alerts []results.Alert) monitorSummary {
	summary := monitorSummary{monitorStatus: status}
	points := map[string]series{}
	buckets := map[string]int64{}
	var most int64
	for _, total := range totals {
		summary.Evaluations += total.Scored
		summary.CostUSD += total.CostUSD
		points[total.Evaluator] = append(points[total.Evaluator], total.SegmentMetric)
		buckets[total.Evaluator] += total.Buckets
		most = max(most, buckets[total.Evaluator])
	}
	if most > 0 {
		alerting := 0
		for _, span := range alertSpans(alerts, status.Calendar, within, func(results.Alert) bool { return true }) {
			alerting += len(status.Calendar.Between(span.Start, span.End))
		}
		summary.AlertRate = new(min(1, float64(alerting)/float64(most)))
	}
	for _, evaluator := range status.Evaluators {
		own := points[evaluator]
		t := newTrend(evaluator, trendMetric(status.Conditions, evaluator, own), own, own, within)
		t.mark(alerts, func(a results.Alert) bool { return a.Evaluator == evaluator })
		if t.Path != "" {
			summary.Trends = append(summary.Trends, t)
		}
	}
	slices.SortStableFunc(summary.Trends, func(a, b trend) int { return firstIf(a.Alerting, b.Alerting) })
	summary.Trends = summary.Trends[:min(len(summary.Trends), trendsOnOverview)]
	return summary
}

// firstIf orders what has a property before what lacks it.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

type overviewView struct {
	*overview
	Ranges                                tabs
	Problems                              monitors.Problems
	Alerts                                []results.Alert
	ActiveAlerts, AlertsInWindow, Healthy int
	Evaluations                           int64
	CostUSD                               float64
}

func (s *server) overviewPage(r *request) error {
	o, err := readOverview(r)
	if err != nil {
		return err
	}
	view := overviewView{overview: o, Ranges: o.Window.tabs(r, overviewPresets), Problems: s.Scheduler.Problems()}
	for _, a := range o.alerts {
		if a.Active() {
			view.Alerts = append(view.Alerts, a)
		}
		if !a.LastBucket.Before(o.Window.Start) {
			view.AlertsInWindow++
		}
	}
	slices.SortStableFunc(view.Alerts, func(a, b results.Alert) int {
		return cmp.Or(firstIf(a.State == results.AlertOpen, b.State == results.AlertOpen), firstIf(a.Priority != "", b.Priority != ""), cmp.Compare(a.Priority, b.Priority))
	})
	view.ActiveAlerts = len(view.Alerts)
	view.Alerts = view.Alerts[:min(len(view.Alerts), alertsOnOverview)]
	for _, m := range o.Monitors {
		view.Evaluations += m.Evaluations
		view.CostUSD += m.CostUSD
		if badgeOf(m.State()).Tone == "good" {
			view.Healthy++
		}
	}
	slices.SortStableFunc(o.Monitors, func(a, b monitorSummary) int {
		first := badgeOf(a.State()).Tone
		second := badgeOf(b.State()).Tone
		return cmp.Or(firstIf(first == "bad", second == "bad"), firstIf(first == "warn", second == "warn"))
	})
	return r.render("overview", "Overview", view)
}
