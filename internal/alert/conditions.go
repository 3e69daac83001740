package alert

import (
	"slices"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
)

// Conditions are all those of one monitor.
type Conditions []Condition

// ConditionsOf gives each of a monitor's conditions the version and the scale of its evaluator.
func ConditionsOf(m *config.Monitor) Conditions {
	conditions := make(Conditions, len(m.Alerts))
	for i := range m.Alerts {
		e := m.Evaluator(m.Alerts[i].Evaluator)
		conditions[i] = Condition{Alert: &m.Alerts[i], Version: e.Version, Scale: e.Scale, Calendar: m.Calendar}
	}
	return conditions
}

// Queries asks for the history of each.
func (cs Conditions) Queries(monitor string) []results.HistoryQuery {
	queries := make([]results.HistoryQuery, len(cs))
	for i := range cs {
		queries[i] = cs[i].Query(monitor)
	}
	return queries
}

// AnyAnomalous tells whether any has expectations.
func (cs Conditions) AnyAnomalous() bool {
	return slices.ContainsFunc(cs, func(c Condition) bool { return c.Anomalous() })
}

// Current keeps, by condition, those of some expectations that are of the conditions as they now stand.
func (cs Conditions) Current(expectations []results.Expectation) map[string]results.Expectation {
	current := map[string]results.Expectation{}
	for _, e := range expectations {
		for _, c := range cs {
			if c.Anomalous() && c.Name == e.Alert && c.Version == e.Version && c.Metric == e.Metric {
				current[e.Alert] = e
			}
		}
	}
	return current
}
