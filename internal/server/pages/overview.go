package pages

import (
	"cmp"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

const (
	alertsOnOverview = 5
	trendsOnOverview = 3
)

// monitorRow is a row of the overview.
type monitorRow struct {
	monitorStatus
	Evaluations int64
	AlertRate   *float64
	CostUSD     float64
	Trends      []trend
}

func newMonitorRow(m service.MonitorSummary, within bucket.Range, now time.Time) monitorRow {
	row := monitorRow{monitorStatus: newMonitorStatus(m.MonitorStatus, now), Evaluations: m.Evaluations, AlertRate: m.AlertRate, CostUSD: m.CostUSD}
	points := groupBy(seriesOf(m.Totals), func(p results.SegmentMetric) string { return p.Evaluator })
	for _, evaluator := range m.Evaluators {
		own := points[evaluator]
		t := newTrend(evaluator, trendMetric(m.Conditions, evaluator, own), own, own, within)
		t.mark(m.Alerts, func(a results.Alert) bool { return a.Evaluator == evaluator })
		if t.Path != "" {
			row.Trends = append(row.Trends, t)
		}
	}
	slices.SortStableFunc(row.Trends, func(a, b trend) int { return firstIf(a.Alerting, b.Alerting) })
	row.Trends = row.Trends[:min(len(row.Trends), trendsOnOverview)]
	return row
}

func groupBy[Row any](rows []Row, key func(Row) string) map[string][]Row {
	groups := map[string][]Row{}
	for _, row := range rows {
		groups[key(row)] = append(groups[key(row)], row)
	}
	return groups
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
	Window                                web.Window
	Monitors                              []monitorRow
	Ranges                                tabs
	Problems                              monitors.Problems
	Alerts                                []results.Alert
	ActiveAlerts, AlertsInWindow, Healthy int
	Evaluations                           int64
	CostUSD                               float64
}

func overviewPage(r *web.Request) error {
	o, w, err := web.ReadOverview(r)
	if err != nil {
		return err
	}
	view := overviewView{Window: w, Ranges: periodTabs(r, w, web.OverviewPresets), Problems: r.Scheduler.Problems()}
	for _, m := range o.Monitors {
		view.Monitors = append(view.Monitors, newMonitorRow(m, w.Range, r.Service.Clock.Now()))
	}
	for _, a := range o.Alerts {
		if a.Active() {
			view.Alerts = append(view.Alerts, a)
		}
		if !a.LastBucket.Before(w.Start) {
			view.AlertsInWindow++
		}
	}
	slices.SortStableFunc(view.Alerts, func(a, b results.Alert) int {
		return cmp.Or(firstIf(a.State == results.AlertOpen, b.State == results.AlertOpen), firstIf(a.Priority != "", b.Priority != ""), cmp.Compare(a.Priority, b.Priority))
	})
	view.ActiveAlerts = len(view.Alerts)
	view.Alerts = view.Alerts[:min(len(view.Alerts), alertsOnOverview)]
	for _, m := range view.Monitors {
		view.Evaluations += m.Evaluations
		view.CostUSD += m.CostUSD
		if badgeOf(m.State()).Tone == "good" {
			view.Healthy++
		}
	}
	slices.SortStableFunc(view.Monitors, func(a, b monitorRow) int {
		first := badgeOf(a.State()).Tone
		second := badgeOf(b.State()).Tone
		return cmp.Or(firstIf(first == "bad", second == "bad"), firstIf(first == "warn", second == "warn"))
	})
	return render(r, "overview", "Overview", view)
}
