package runner

import (
	"context"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

// Backtest is what a monitor's conditions make of its stored history.
type Backtest struct {
	// Buckets counts, by condition, the published buckets of its evaluator's current version.
	Buckets map[string]int
	// Warmup is how many of those an anomaly condition only learns from.
	Warmup int
	Alerts []results.Alert
}

// Backtest replays today's conditions on all stored history. It writes nothing.
func (r *Runner) Backtest(ctx context.Context, m *config.Monitor) (*Backtest, error) {
	conditions := r.conditions(m)
	all, err := histories(ctx, r.Store, m, conditions, time.Unix(0, 0))
	if err != nil {
		return nil, err
	}
	result := &Backtest{Buckets: map[string]int{}, Warmup: anomaly.Options{Daily: m.Calendar.Daily}.Warmup()}
	result.Alerts, err = alert.Replay(m.Monitor, conditions, all)
	if err != nil {
		return nil, err
	}
	for i, h := range all {
		result.Buckets[conditions[i].Name] = len(h.Published)
	}
	return result, nil
}

// latestExpectations gives, by condition, what the newest whole bucket tested was expected to be.
func latestExpectations(ctx context.Context, s *store.Store, m *config.Monitor, conditions []alert.Condition) (map[string]results.Expectation, error) {
	if !slices.ContainsFunc(conditions, func(c alert.Condition) bool { return c.Anomalous() }) {
		return nil, nil
	}
	rows, err := s.LatestExpectations(ctx, m.Name)
	latest := map[string]results.Expectation{}
	for _, e := range rows {
		if slices.ContainsFunc(conditions, func(c alert.Condition) bool {
			return c.Anomalous() && c.Name == e.Alert && c.Version == e.Version && c.Metric == e.Metric
		}) {
			latest[e.Alert] = e
		}
	}
	return latest, err
}

// Learning names a monitor's anomaly conditions that have too little history to raise an alert.
func (r *Runner) Learning(ctx context.Context, m *config.Monitor) (names []string, err error) {
	latest, err := latestExpectations(ctx, r.Store, m, r.conditions(m))
	for _, a := range m.Alerts {
		if latest[a.Name].State == string(anomaly.Learning) {
			names = append(names, a.Name)
		}
	}
	return names, err
}
