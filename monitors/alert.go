package monitors

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// The metrics that a condition can test.
const (
	MetricMean       = "mean"
	MetricMin        = "min"
	MetricMax        = "max"
	MetricStddev     = "stddev"
	MetricP50        = "p50"
	MetricP95        = "p95"
	MetricPassRate   = "pass_rate"
	MetricErrorRate  = "error_rate"
	MetricPopulation = "population"
)

// Metrics lists every metric.
var Metrics = []string{MetricMean, MetricMin, MetricMax, MetricStddev, MetricP50, MetricP95, MetricPassRate, MetricErrorRate, MetricPopulation}

// The values of Alert.On.
const (
	OnBucket   = "bucket"
	OnSegments = "segments"
	OnBoth     = "both"
)

// The values of Alert.Direction.
const (
	DirectionWorse = "worse"
	DirectionDown  = "down"
	DirectionUp    = "up"
	DirectionBoth  = "both"
)

// Sensitivities lists the values of Alert.Sensitivity.
var Sensitivities = []string{"low", "medium", "high"}

const (
	opAnomalous = "anomalous"
	// longestWindow bounds `for` and `smooth`, and so the history that a run reads.
	longestWindow = 168
)

// Alert is a condition on an evaluator's metrics.
type Alert struct {
	Name        string   `toml:"name"`
	Evaluator   string   `toml:"evaluator"`
	Metric      string   `toml:"metric"`
	Op          string   `toml:"op"`
	Threshold   *float64 `toml:"threshold"`
	For         *int     `toml:"for"`
	Smooth      *int     `toml:"smooth"`
	MinCount    int      `toml:"min_count"`
	Confidence  *float64 `toml:"confidence"`
	On          string   `toml:"on"`
	Sensitivity string   `toml:"sensitivity"`
	Direction   string   `toml:"direction"`
}

// Anomalous tells whether the condition is learnt from history, and not a threshold.
func (a *Alert) Anomalous() bool { return a.Op == opAnomalous }

// IsRate tells whether the metric is a share of units.
func (a *Alert) IsRate() bool { return a.Metric == MetricPassRate || a.Metric == MetricErrorRate }

// HasInterval tells whether the metric is an average over units, with an interval of its own.
func (a *Alert) HasInterval() bool { return a.IsRate() || a.Metric == MetricMean }

// IsFact tells whether a breach of the threshold is no estimate: a count, or one unit that went past it.
func (a *Alert) IsFact() bool {
	return a.Metric == MetricPopulation || a.Metric == MetricMin && strings.HasPrefix(a.Op, "<") || a.Metric == MetricMax && strings.HasPrefix(a.Op, ">")
}

func (a *Alert) validate(m *Monitor, at Place) string {
	a.Metric = cmp.Or(a.Metric, MetricMean)
	at.Key("metric").OneOf(&a.Metric, Metrics...)
	a.validateEvaluator(m.EvaluatorNames(), at.Key("evaluator"))
	if a.Name == "" {
		a.Name = strings.TrimPrefix(a.Evaluator+"-"+a.Metric, "-")
	}
	checkName(a.Name, at.Key("name"))
	if at.Key("op").OneOf(&a.Op, "<", "<=", ">", ">=", opAnomalous) {
		if a.Anomalous() {
			a.validateAnomaly(at)
		} else {
			a.validateThreshold(at)
		}
	}
	a.For = window(a.For, at.Key("for"))
	a.Smooth = window(a.Smooth, at.Key("smooth"))
	if a.MinCount < 0 {
		at.Key("min_count").Errorf("must not be negative")
	} else if a.MinCount > 0 && a.Metric == MetricPopulation {
		at.Key("min_count").Errorf("cannot be used with population, which is itself the count")
	}
	a.validateOn(m, at.Key("on"))
	return a.Name
}

func window(buckets *int, at Place) *int {
	if buckets != nil && (*buckets < 1 || *buckets > longestWindow) {
		at.Errorf("must be between 1 and %d buckets", longestWindow)
	}
	return cmp.Or(buckets, new(1))
}

func (a *Alert) validateEvaluator(known []string, at Place) {
	switch {
	case a.Evaluator == "" && (len(known) == 1 || len(known) > 1 && a.Metric == MetricPopulation):
		a.Evaluator = known[0]
	case a.Evaluator == "":
		at.Errorf("is required: the name of a judge or check")
	case !slices.Contains(known, a.Evaluator):
		at.Unknown("evaluator", a.Evaluator, known)
	}
}

func (a *Alert) validateOn(m *Monitor, at Place) {
	// A count that suits the whole bucket would always be wrong for its small segments,
	// and a unit that is past a threshold in a segment is past it in the whole bucket too.
	if a.On == "" && a.IsFact() && !a.Anomalous() {
		a.On = OnBucket
	}
	a.On = cmp.Or(a.On, OnBoth)
	if at.OneOf(&a.On, OnBucket, OnSegments, OnBoth) && len(m.Segments) == 0 {
		if a.On == OnSegments {
			at.Errorf("is %q, but the monitor has no segments", a.On)
		}
		a.On = OnBucket
	}
}

func (a *Alert) validateThreshold(at Place) {
	switch {
	case a.Threshold == nil:
		at.Key("threshold").Errorf(`is required, unless op is "anomalous"`)
	case math.IsNaN(*a.Threshold) || math.IsInf(*a.Threshold, 0):
		at.Key("threshold").Errorf("must be a finite number")
	case a.IsRate() && (*a.Threshold < 0 || *a.Threshold > 1):
		at.Key("threshold").Errorf("must be between 0 and 1 for %s; write 80%% as 0.8", a.Metric)
	}
	if a.Confidence != nil && !(*a.Confidence >= 0 && *a.Confidence < 1) {
		at.Key("confidence").Errorf("must be at least 0 and below 1; write 95%% as 0.95")
	} else if a.Confidence != nil && *a.Confidence > 0 && a.IsFact() {
		at.Key("confidence").Errorf("does not apply to %s %s, which is counted and not estimated", a.Metric, a.Op)
	}
	const advice = `is used only with op = "anomalous"`
	rejectKey(a.Sensitivity != "", at.Key("sensitivity"), advice)
	rejectKey(a.Direction != "", at.Key("direction"), advice)
}

// CheckThresholds reports the conditions that no value on an evaluator's scale could breach.
func (m *Monitor) CheckThresholds(evaluator string, low, high float64, at Place) {
	for i, a := range m.Alerts {
		if a.Evaluator != evaluator || a.Threshold == nil || low >= high || a.IsRate() || a.Metric == MetricStddev || a.Metric == MetricPopulation {
			continue
		}
		if limit := *a.Threshold; a.Op == "<" && limit <= low || a.Op == "<=" && limit < low || a.Op == ">" && limit >= high || a.Op == ">=" && limit > high {
			at.Key("alert").Index(i).Key("threshold").Errorf(`the %s of %s is from %v to %v, so it is never %s %v; for a share of units, set metric = "pass_rate"`, a.Metric, evaluator, low, high, a.Op, limit)
		}
	}
}

func (a *Alert) validateAnomaly(at Place) {
	a.Sensitivity = cmp.Or(a.Sensitivity, "medium")
	a.Direction = cmp.Or(a.Direction, DirectionWorse)
	at.Key("sensitivity").OneOf(&a.Sensitivity, Sensitivities...)
	at.Key("direction").OneOf(&a.Direction, DirectionWorse, DirectionDown, DirectionUp, DirectionBoth)
	const advice = `is not used with op = "anomalous", which chooses its own limits and windows; see sensitivity`
	rejectKey(a.Threshold != nil, at.Key("threshold"), advice)
	rejectKey(a.Confidence != nil, at.Key("confidence"), advice)
	rejectKey(a.Smooth != nil && *a.Smooth != 1, at.Key("smooth"), advice)
}

func rejectKey(given bool, at Place, advice string) {
	if given {
		at.Errorf("%s", advice)
	}
}
