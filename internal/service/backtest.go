package service

import (
	"context"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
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
func (s *Session) Backtest(ctx context.Context, m *config.Monitor) (*Backtest, error) {
	conditions := alert.ConditionsOf(m)
	all, err := s.store.Histories(ctx, time.Unix(0, 0), conditions.Queries(m.Name))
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
