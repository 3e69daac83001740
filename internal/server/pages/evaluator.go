package pages

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

// evaluatorView is one evaluator on a monitor's page. Total and Shares are of its newest version alone.
type evaluatorView struct {
	Name, Kind, Rule, ScoresURL string
	Charts                      []*chart
	Total                       results.Metric
	NewVersion                  bool
	// Sampled is true if Shares come from scores, and not from the metrics of every unit.
	Sampled bool
	Shares  []share

	version string
	isRate  bool
	judge   *judge.Judge // nil for a check
	scores  results.ScoreFilter
}

// share is a bar.
type share struct {
	Name, URL string
	Share     float64
	Bad       bool
}

// newEvaluatorView returns nil for an evaluator with no rows in the window.
func newEvaluatorView(settings *monitors.Settings, m *config.Monitor, h *history, name string) *evaluatorView {
	points := h.of(name)
	if len(points) == 0 {
		return nil
	}
	newest := points.newestVersion()
	e := &evaluatorView{
		Name: name, Total: results.Pooled(newest), NewVersion: len(newest) < len(points),
		version: newest[0].Version, isRate: points.isRate(), judge: m.PreparedJudge(name),
		scores: results.ScoreFilter{Monitor: m.Name, Evaluator: name, Segment: h.segment, Range: h.window.Range},
	}
	e.ScoresURL = scoresURL(e.scores)
	if e.judge != nil {
		e.Kind = judgeKind(settings, e.judge)
		e.Rule = passRule(e.judge.Scale())
	} else {
		e.Kind = m.Check(name).Type + " check"
		e.Rule = boundsRule(m.Check(name))
	}
	// Each metric that a condition tests has its chart; with no condition, the mean has.
	var metrics []string
	for _, condition := range h.conditions() {
		if metric := points.drawnAs(condition.Metric); condition.Evaluator == name && !slices.Contains(metrics, metric) {
			metrics = append(metrics, metric)
		}
	}
	if mean := points.drawnAs(monitors.MetricMean); !slices.Contains(metrics, mean) && !slices.Contains(metrics, monitors.MetricPassRate) {
		metrics = slices.Insert(metrics, 0, mean)
	}
	for _, metric := range metrics {
		if c := h.chart(name, metric); c != nil {
			e.Charts = append(e.Charts, c.onScaleOf(e.judge, metric))
		}
	}
	return e
}

// onScaleOf keeps a judge's chart within the values that it can give.
func (c *chart) onScaleOf(j *judge.Judge, metric string) *chart {
	if c != nil && j != nil && !c.Percent && metric != monitors.MetricPopulation && metric != monitors.MetricStddev {
		c.Min = new(j.Scale().Min)
		c.Max = new(j.Scale().Max)
	}
	return c
}

func passRule(scale judge.Scale) string {
	words := map[[2]bool]string{{false, false}: "%s or more", {false, true}: "more than %s", {true, false}: "%s or less", {true, true}: "less than %s"}
	if scale.Labels != nil {
		return ""
	}
	return fmt.Sprintf("On a scale of %s to %s, "+words[[2]bool{scale.Minimize, scale.Exclusive}]+" passes.", web.Exact(scale.Min), web.Exact(scale.Max), web.Exact(scale.Pass))
}

func boundsRule(c *monitors.Check) string {
	switch {
	case c.Min != nil && c.Max != nil:
		return fmt.Sprintf("From %s to %s passes.", edge(*c.Min), edge(*c.Max))
	case c.Min != nil:
		return edge(*c.Min) + " or more passes."
	case c.Max != nil:
		return edge(*c.Max) + " or less passes."
	}
	return ""
}

// readDistributions needs no scores for an evaluator that only passes or fails: its metrics cover every unit.
func readDistributions(ctx context.Context, s *service.Session, h *history, evaluators []*evaluatorView) error {
	widths := map[string]float64{}
	for _, e := range evaluators {
		switch {
		case e.Total.Mean == nil:
		case e.judge != nil && e.judge.Scale().Levels() != nil:
			widths[e.Name] = 0
		case e.isRate:
			passed := e.scores
			failed := e.scores
			passed.Outcome = "passed"
			failed.Outcome = "failed"
			e.Shares = []share{{"Passed", scoresURL(passed), *e.Total.PassRate, false}, {"Failed", scoresURL(failed), 1 - *e.Total.PassRate, true}}
		default:
			widths[e.Name] = barWidth(*e.Total.MaxValue - *e.Total.MinValue)
		}
	}
	shares, err := s.ScoreDistribution(ctx, results.ScoreFilter{Monitor: h.monitor.Name, Segment: h.segment, Range: h.detail().Range}, widths)
	for _, e := range evaluators {
		if width, asked := widths[e.Name]; asked {
			e.Sampled = true
			e.scores.Range = h.detail().Range
			e.draw(width, slices.DeleteFunc(slices.Clone(shares), func(s results.Share) bool { return s.Evaluator != e.Name || s.Version != e.version }))
		}
	}
	return err
}

// barWidth is a round width that cuts a spread of values into at most nine bars.
func barWidth(spread float64) float64 {
	if spread <= 0 {
		return 0
	}
	power := math.Pow(10, math.Floor(math.Log10(spread/8)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= spread/8 {
			return multiple * power
		}
	}
	return 10 * power
}

func (e *evaluatorView) draw(width float64, shares []results.Share) {
	var weight float64
	for _, s := range shares {
		weight += s.Weight
	}
	for _, s := range slices.Backward(shares) {
		name := cmp.Or(string(s.Label), number(s.Low))
		if s.Low != s.High || width > 1 {
			from := math.Floor(s.Low/width+1e-9) * width
			name = edge(from) + " to <" + edge(from+width)
		}
		scores := e.scores
		scores.Min = &s.Low
		scores.Max = &s.High
		e.Shares = append(e.Shares, share{name, scoresURL(scores), s.Weight / weight, s.PassedSum < s.Weight/2})
	}
}
