package service

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// Overview is every monitor over one period.
type Overview struct {
	Period   Period
	Monitors []MonitorSummary
	// Alerts are the unresolved ones, and those that reach into the period.
	Alerts []results.Alert
}

// MonitorSummary is a monitor's status, and its totals over a period.
type MonitorSummary struct {
	MonitorStatus
	Evaluations int64 `json:"evaluations"`
	// AlertRate is the share of the period's buckets that were inside an alert.
	AlertRate *float64 `json:"alert_rate"`
	CostUSD   float64  `json:"cost_usd"`
	// Totals has each evaluator in each of the period's TrendSteps.
	Totals []results.Total `json:"-"`
	Alerts []results.Alert `json:"-"`
}

// Overview sums up every monitor over a period of some length that ends with the newest results.
func (s *Session) Overview(ctx context.Context, length time.Duration) (*Overview, error) {
	o := &Overview{Period: Period{Wanted: length, Calendar: bucket.Calendar{Zone: time.UTC}}}
	statuses, err := s.SettleOnAll(ctx, &o.Period)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, status := range statuses {
		names = append(names, status.Monitor)
	}
	totals, err := s.readPeriod(ctx, o, names)
	if err == nil && len(totals) > 0 && !slices.ContainsFunc(totals, func(t results.Total) bool { return t.Population > 0 }) {
		// Finding the newest units of all monitors is slow, so it waits until the period is seen to have none.
		o.Period.Range = bucket.Range{}
		if err := s.Settle(ctx, &o.Period, names...); err != nil {
			return nil, err
		}
		totals, err = s.readPeriod(ctx, o, names)
	}
	if err != nil {
		return nil, err
	}

	totalsOf := map[string][]results.Total{}
	for _, total := range totals {
		totalsOf[total.Monitor] = append(totalsOf[total.Monitor], total)
	}
	alertsOf := map[string][]results.Alert{}
	for _, a := range o.Alerts {
		alertsOf[a.Monitor] = append(alertsOf[a.Monitor], a)
	}
	o.Monitors = make([]MonitorSummary, len(statuses))
	for i, status := range statuses {
		o.Monitors[i] = MonitorSummary{MonitorStatus: status, Totals: totalsOf[status.Monitor], Alerts: alertsOf[status.Monitor]}
		o.Monitors[i].addUp(o.Period.Range)
	}
	return o, nil
}

// readPeriod reads the overview's alerts, and returns the totals of some monitors.
func (s *Session) readPeriod(ctx context.Context, o *Overview, monitors []string) ([]results.Total, error) {
	var totals []results.Total
	var reads errgroup.Group
	reads.Go(func() (err error) {
		totals, err = s.store.MetricTotals(ctx, results.MetricFilter{Monitors: monitors, Range: o.Period.Range}, o.Period.TrendSteps())
		return err
	})
	reads.Go(func() (err error) {
		o.Alerts, err = s.store.Alerts(ctx, results.AlertFilter{Since: o.Period.Start})
		return err
	})
	err := reads.Wait()
	return totals, err
}

func (m *MonitorSummary) addUp(within bucket.Range) {
	buckets := map[string]int64{}
	var most int64
	for _, total := range m.Totals {
		m.Evaluations += total.Scored
		m.CostUSD += total.CostUSD
		buckets[total.Evaluator] += total.Buckets
		most = max(most, buckets[total.Evaluator])
	}
	if most == 0 {
		return
	}
	alerting := 0
	for _, span := range alert.Spans(m.Alerts, m.Calendar, within, func(results.Alert) bool { return true }) {
		alerting += len(m.Calendar.Between(span.Start, span.End))
	}
	m.AlertRate = new(min(1, float64(alerting)/float64(most)))
}
