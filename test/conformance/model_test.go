package conformance

import (
	"cmp"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/trace"
)

// This file is the rules of docs/monitors.md in plain Go, sharing no code with the compiler.

type modelMonitor struct {
	scope    string
	daily    bool
	zone     *time.Location
	filter   modelFilter
	segments []string
	max      int
	percent  int
}

type modelFilter struct {
	toml  string
	holds func(trace.Span) bool
}

type modelUnit struct {
	id, segment string
	bucket      time.Time
	spans       []trace.Span
	output      *string
	weight      float64
}

func groupBy[K comparable, T any](items []T, key func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func ended(s trace.Span) time.Time { return cmp.Or(s.EndTime, s.StartTime) }

func byStart(a, b trace.Span) int {
	return cmp.Or(a.StartTime.Compare(b.StartTime), strings.Compare(a.SpanID, b.SpanID))
}

func traceOf(s trace.Span) string { return s.TraceID }

func (m modelMonitor) units(copies []trace.Span) []*modelUnit {
	var spans []trace.Span
	conversationOf := map[string]string{}
	for _, same := range groupBy(copies, func(s trace.Span) string { return s.TraceID + "/" + s.SpanID }) {
		s := slices.MaxFunc(same, func(a, b trace.Span) int { return a.EndTime.Compare(b.EndTime) })
		spans = append(spans, s)
		conversationOf[s.TraceID] = cmp.Or(s.ConversationID, conversationOf[s.TraceID])
	}
	slices.SortFunc(spans, byStart)
	var units []*modelUnit
	for id, members := range groupBy(spans, func(s trace.Span) string {
		switch name := map[string]string{"span": s.SpanID, "task": s.Task, "workflow": s.Workflow}[m.scope]; {
		case m.scope == "trace":
			return s.TraceID
		case m.scope == "conversation":
			return conversationOf[s.TraceID]
		case name != "":
			return s.TraceID + "/" + name
		}
		return ""
	}) {
		matches, when := true, time.Time{}
		for _, turn := range groupBy(members, traceOf) {
			matches = matches && slices.ContainsFunc(turn, m.filter.holds)
			if turn[0].StartTime.After(when) {
				when = turn[0].StartTime
			}
		}
		if id != "" && matches {
			units = append(units, &modelUnit{id: id, segment: m.segmentOf(members), bucket: m.bucketOf(when), spans: members, output: m.outputOf(members)})
		}
	}
	return units
}

func (m modelMonitor) bucketOf(t time.Time) time.Time {
	local := t.In(m.zone)
	if m.daily {
		return time.Date(local.Year(), local.Month(), local.Day(), 0, 0, 0, 0, m.zone).UTC()
	}
	return t.Add(-time.Duration(local.Minute())*time.Minute - time.Duration(local.Second())*time.Second)
}

func (m modelMonitor) outputOf(spans []trace.Span) *string {
	if m.scope == "span" {
		return spans[0].Output
	}
	var said []trace.Span
	var empty *string
	for _, s := range spans {
		if s.Output != nil && *s.Output != "" && s.Kind != "tool" && s.Kind != "retriever" {
			said = append(said, s)
		} else if s.Output != nil && s.Kind == "llm" {
			empty = s.Output
		}
	}
	if len(said) == 0 {
		return empty
	}
	depth := func(s trace.Span) int { return map[bool]int{true: 1}[s.Kind == "llm"] }
	return slices.MinFunc(said, func(a, b trace.Span) int {
		return cmp.Or(ended(b).Compare(ended(a)), a.StartTime.Compare(b.StartTime), depth(a)-depth(b), strings.Compare(b.SpanID, a.SpanID))
	}).Output
}

func regionOf(s trace.Span) string {
	var attributes struct {
		Flat string `json:"geo.region"`
		Geo  struct{ Region string }
	}
	_ = json.Unmarshal([]byte(s.Attributes), &attributes) // broken JSON has no region
	return cmp.Or(attributes.Flat, attributes.Geo.Region)
}

func (m modelMonitor) segmentOf(spans []trace.Span) string {
	var parts []string
	for _, field := range m.segments {
		value := "(none)"
		for _, s := range spans {
			value = cmp.Or(map[string]string{"model": s.Model, "attributes.geo.region": regionOf(s)}[field], value)
		}
		parts = append(parts, field+"="+value)
	}
	return cmp.Or(strings.Join(parts, ", "), "*")
}

// sample gives weights to the units of one bucket that are drawn, seat by seat.
func (m modelMonitor) sample(units []*modelUnit) {
	size := min(m.max, (len(units)*m.percent+99)/100)
	segments := slices.SortedFunc(maps.Values(groupBy(units, func(u *modelUnit) string { return u.segment })), func(a, b []*modelUnit) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a[0].segment, b[0].segment))
	})
	own := min(len(segments), max(1, size/10)) - 1
	strata := slices.Concat(segments[:own], [][]*modelUnit{slices.Concat(segments[own:]...)})
	seats := make([]int, len(strata))
	for range size {
		next := 0
		lowest := math.Inf(1)
		for i, stratum := range strata {
			if load := float64(2*seats[i]+1) / float64(len(units)+len(strata)*len(stratum)); seats[i] < len(stratum) && load < lowest {
				next = i
				lowest = load
			}
		}
		seats[next]++
	}
	hash := func(u *modelUnit) string { return fmt.Sprintf("%x", md5.Sum([]byte(u.id))) }
	for i, stratum := range strata {
		slices.SortFunc(stratum, func(a, b *modelUnit) int { return strings.Compare(hash(a), hash(b)) })
		for _, u := range stratum[:seats[i]] {
			u.weight = float64(len(stratum)) / float64(seats[i])
		}
	}
}

// modelEvaluators are the evaluators of modelChecks. Each gives a value, whether it passes, and whether it applies.
var modelEvaluators = map[string]func(*modelUnit) (value float64, passed, applies bool){
	"words": ofOutput(func(text string) (float64, bool) { n := len(strings.Fields(text)); return float64(n), n <= 3 }),
	"json":  ofOutput(func(text string) (float64, bool) { return truth(json.Valid([]byte(text))) }),
	"calm":  ofOutput(func(text string) (float64, bool) { return truth(!strings.Contains(strings.ToLower(text), "sorry")) }),
	"sampled-length": ofOutput(func(text string) (float64, bool) {
		n := len([]rune(text))
		return float64(n), n >= 5
	}),
	"tokens": func(u *modelUnit) (total float64, passed, applies bool) {
		for _, s := range u.spans {
			if s.PromptTokens != nil {
				total += float64(*s.PromptTokens)
				applies = true
			}
		}
		return total, total <= 50, applies
	},
}

const modelChecks = `
check = [
  { name = "words", type = "words", max = 3 },
  { name = "json", type = "json_valid" },
  { name = "calm", type = "keywords", forbidden = ["Sorry"] },
  { name = "sampled-length", type = "length", min = 5, on = "sample" },
  { name = "tokens", type = "sql", sql = "total_tokens -- a comment", max = 50 },
]`

func truth(passed bool) (float64, bool) { return map[bool]float64{true: 1}[passed], passed }

func ofOutput(evaluate func(string) (float64, bool)) func(*modelUnit) (float64, bool, bool) {
	return func(u *modelUnit) (float64, bool, bool) {
		if u.output == nil {
			return 0, false, false
		}
		value, passed := evaluate(*u.output)
		return value, passed, true
	}
}

// bucketResult are rows of scores, metrics and segment_metrics, spelled as fixture.rows spells them.
type bucketResult struct{ Scores, Metrics, SegmentMetrics []string }

const (
	modelScoreColumns  = "evaluator, bucket_start, unit_id, segment, value, passed, weight"
	modelMetricColumns = "population, scored, not_applicable, weight, value_sum, passed_sum, min_value, max_value, stddev"
)

func (m modelMonitor) results(copies []trace.Span) bucketResult {
	r := bucketResult{[]string{}, []string{}, []string{}}
	for start, units := range groupBy(m.units(copies), func(u *modelUnit) time.Time { return u.bucket }) {
		m.sample(units)
		for name, evaluate := range modelEvaluators {
			key := name + "|" + spell(start, 0)
			for _, u := range units {
				outcome := "-|-"
				if value, passed, applies := evaluate(u); applies {
					outcome = spellNumber(value) + "|" + strconv.FormatBool(passed)
				}
				if u.weight > 0 {
					r.Scores = append(r.Scores, strings.Join([]string{key, u.id, u.segment, outcome, spellNumber(u.weight)}, "|"))
				}
			}
			r.Metrics = append(r.Metrics, key+"|"+modelMetric(name, units))
			for segment, members := range groupBy(units, func(u *modelUnit) string { return u.segment }) {
				r.SegmentMetrics = append(r.SegmentMetrics, key+"|"+segment+"|"+modelMetric(name, members))
			}
		}
	}
	slices.Sort(r.Scores)
	slices.Sort(r.Metrics)
	slices.Sort(r.SegmentMetrics)
	return r
}

func modelMetric(evaluator string, units []*modelUnit) string {
	var scored, notApplicable, weights, squaredWeights, sum, squares, passes float64
	low := math.Inf(1)
	high := math.Inf(-1)
	for _, u := range units {
		weight := 1.0
		if strings.HasPrefix(evaluator, "sampled") {
			weight = u.weight
		}
		switch value, passed, applies := modelEvaluators[evaluator](u); {
		case weight == 0:
		case !applies:
			notApplicable++
		default:
			pass, _ := truth(passed)
			scored += 1
			weights += weight
			squaredWeights += weight * weight
			sum += weight * value
			squares += weight * value * value
			passes += weight * pass
			low = min(low, value)
			high = max(high, value)
		}
	}
	stddev := math.NaN()
	if scored > 1 && low == high {
		stddev = 0
	} else if scored > 1 {
		stddev = math.Sqrt((squares - sum*sum/weights) / (weights - squaredWeights/weights))
	}
	var cells []string
	for _, number := range []float64{float64(len(units)), scored, notApplicable, weights, sum, passes, low, high, stddev} {
		cells = append(cells, spellNumber(number))
		if math.IsNaN(number) || math.IsInf(number, 0) {
			cells[len(cells)-1] = "-"
		}
	}
	return strings.Join(cells, "|")
}
