// Package explain finds where an alert's change comes from, by comparing the
// units scored in its buckets with those scored before.
package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	// mostUnits are compared from each period; a conversation has many more spans to read.
	mostUnits         = 4000
	mostConversations = 1000
	mostCauses        = 5
)

// Explanation says which values account for an alert.
type Explanation struct {
	Alert results.Alert `json:"alert"`
	// Metric is what the periods and causes are measured by: the alert's, or the mean in place of a percentile.
	Metric   string `json:"metric"`
	Baseline Period `json:"baseline"`
	During   Period `json:"during"`
	// Fields counts the fields and attributes that had values to compare.
	Fields int `json:"fields"`
	// Causes are strongest first, one a field. Chance alone would seldom show any.
	Causes []Cause `json:"causes"`
	Themes []Theme `json:"themes"`
}

// Period is the units compared from a stretch of time, and their metric.
type Period struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Units int       `json:"units"`
	Value *float64  `json:"value"`
}

// Causes explains an alert with no model call.
func Causes(ctx context.Context, s *store.Store, spans *source.Spans, m *config.Monitor, a results.Alert) (*Explanation, error) {
	if a.Kind == results.KindJudgeDrift {
		return nil, fmt.Errorf("alert %s is about the judge, not the agent's traffic; `assay align` shows how the judge now differs", a.AlertID)
	}
	query := newComparison(m.Monitor, a)
	units, err := readTable(ctx, s, spans, m.Monitor, query)
	if err != nil {
		return nil, fmt.Errorf("explain alert %s: %w", a.AlertID, err)
	}
	e := &Explanation{
		Alert: a, Metric: a.Metric, Themes: []Theme{},
		Baseline: Period{From: query.Since, To: query.During.Start}, During: Period{From: query.During.Start, To: query.During.End},
	}
	if !slices.Contains([]string{monitors.MetricPassRate, monitors.MetricErrorRate, monitors.MetricPopulation}, a.Metric) {
		e.Metric = monitors.MetricMean
	}
	all, values := units.tally()
	e.Baseline.describe(all[before], e.Metric)
	e.During.describe(all[during], e.Metric)
	e.Causes, e.Fields = rank(comparison{all: all, rose: a.Direction == results.Up, volume: e.Metric == monitors.MetricPopulation}, values)
	for i := range e.Causes {
		c := &e.Causes[i]
		c.Value = m.Masker.MaskValue(c.Field, c.Value)
		c.Summary = c.sentence(e.Metric)
	}
	return e, nil
}

// TopCause is a sentence for the alert's message, or nothing if no cause is large enough to lead with.
func (e *Explanation) TopCause() string {
	if len(e.Causes) == 0 || e.Causes[0].explainsLessThan(1.0/3) {
		return ""
	}
	return e.Causes[0].Summary
}

func (p *Period) describe(units moments, metric string) {
	p.Units = units.count
	if units.count > 0 && metric != monitors.MetricPopulation {
		p.Value = new(units.mean())
	}
}

func newComparison(m *monitors.Monitor, a results.Alert) store.Comparison {
	// A whole week, so that the baseline has every season.
	span := 7 * 24 * time.Hour
	if m.Calendar.Daily {
		span *= 4
	}
	last := bucket.Earlier(a.LastBucket, a.FirstBucket.Add(span))
	c := store.Comparison{Alert: a, Limit: mostUnits, Since: a.FirstBucket.Add(-span), During: bucket.Range{Start: a.FirstBucket, End: m.Calendar.At(last).End}}
	if m.Scope == monitors.ScopeConversation {
		c.Limit = mostConversations
	}
	return c
}

// readTable reads the units to compare from scores, and their spans from the source.
func readTable(ctx context.Context, s *store.Store, spans *source.Spans, m *monitors.Monitor, c store.Comparison) (*table, error) {
	units, err := s.ComparedUnits(ctx, c)
	if err != nil {
		return nil, err
	}
	reach := max(m.MaxDuration.Duration, monitors.LongestTrace)
	within := []bucket.Range{{Start: c.Since.Add(-reach), End: c.During.End.Add(reach)}}
	traces := map[string][]string{}
	if m.Scope == monitors.ScopeConversation {
		ids := make([]string, len(units))
		for i, u := range units {
			ids[i] = u.UnitID
		}
		traces, err = spans.ConversationTraces(ctx, ids, within)
		if err != nil {
			return nil, err
		}
	} else {
		for _, u := range units {
			traces[u.UnitID] = []string{string(u.TraceID)}
		}
	}
	t := newTable(m, c.Alert.Evaluator)
	for _, u := range units {
		t.addUnit(u, traces[u.UnitID]...)
	}
	return t, spans.EachSummary(ctx, slices.Sorted(maps.Keys(t.byTrace)), within, t.addSpan)
}

// outcomeFields are those that restate an evaluator's result, and so cannot be its cause.
func outcomeFields(m *monitors.Monitor, evaluator string) []string {
	if j := m.Judge(evaluator); j != nil {
		return []string{j.LabelField}
	}
	c := m.Check(evaluator)
	if c == nil {
		return nil
	}
	fields := []string{c.Field}
	for dialect, expression := range c.SQL {
		for _, token := range monitors.Tokenize(expression, dialect) {
			fields = append(fields, strings.TrimSpace(token.Name))
		}
	}
	return fields
}
