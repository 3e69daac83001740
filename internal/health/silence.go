package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

// silence finds a monitor that nothing reaches any more, or ever did.
func (e Evidence) silence() *results.Trouble {
	if e.NoSpans {
		return &results.Trouble{
			Kind: results.TroubleSilence, Cause: e.cause("agent", e.Agent), Since: e.Since,
			Reason:   fmt.Sprintf("The agent %s has no spans.", e.Agent),
			NextStep: "Check its name; `assay agents` lists those that have some.",
		}
	}
	counts := e.buckets()
	if len(counts) == 0 {
		return nil
	}
	gap, outage := endingGap(e.observe(e.Past, sourceRows), e.observe(counts, population))
	neverMatched := len(gap) == len(counts)
	goesOn := len(gap) > 0 && e.earlier(results.TroubleSilence, "") != nil
	if !outage && !neverMatched && !goesOn {
		return nil
	}

	empty := counts[len(counts)-len(gap):]
	t := &results.Trouble{Kind: results.TroubleSilence, Since: empty[0].Start}
	since := "since " + prose.Time(t.Since)
	if earlier := e.earlier(results.TroubleSilence, ""); earlier != nil && earlier.Since.Before(t.Since) {
		since = "since " + prose.Time(earlier.Since)
	} else if neverMatched && empty[len(empty)-1].End.Sub(t.Since) >= History-results.LongestBucket {
		since = fmt.Sprintf("for %d days or more", History/(24*time.Hour))
	}
	if slices.ContainsFunc(empty, func(c results.Count) bool { return c.SourceRows > 0 }) {
		t.Cause = e.cause("monitor", e.Monitor)
		t.Reason = fmt.Sprintf("The agent %s has spans, but nothing has matched this monitor %s.", e.Agent, since)
		t.NextStep = "Check its scope and filters; `assay preview` shows what they match."
	} else {
		t.Cause = e.cause("agent", e.Agent)
		t.Reason = fmt.Sprintf("The agent %s has had no spans %s.", e.Agent, since)
		t.NextStep = "See whether it is running, and whether its traces still reach the warehouse; `assay agents` shows its newest span."
	}
	return t
}

// buckets has a count for each bucket that waits or that any evaluator has published, since all have the same population.
func (e Evidence) buckets() []results.Count {
	var all []results.Count
	for _, evaluator := range e.Evaluators {
		all = append(all, evaluator.Counts...)
	}
	all = append(all, e.Waiting...)
	slices.SortStableFunc(all, func(a, b results.Count) int { return a.Start.Compare(b.Start) })
	return slices.CompactFunc(all, func(a, b results.Count) bool { return a.Start.Equal(b.Start) })
}

func sourceRows(c results.Count) int64 { return c.SourceRows }
func population(c results.Count) int64 { return c.Population }

func (e Evidence) observe(counts []results.Count, number func(results.Count) int64) []observation {
	series := make([]observation, len(counts))
	for i, c := range counts {
		series[i] = observation{c.Start.In(e.Calendar.Zone), number(c)}
	}
	return series
}

// WantedPast is the stretch of the source to count for Past. It is empty unless a monitor
// that is too new to know its agent's nights and weekends is about to call it silent.
func (e Evidence) WantedPast() bucket.Range {
	const week = 7 * 24 * time.Hour
	counts := e.buckets()
	if len(counts) == 0 || e.earlier(results.TroubleSilence, "") != nil {
		return bucket.Range{}
	}
	series := e.observe(counts, population)
	first := slices.IndexFunc(series, func(o observation) bool { return o.count > 0 })
	gap, outage := endingGap(nil, series)
	if first < 0 || !outage || gap[0].start.Sub(series[first].start) > week {
		return bucket.Range{}
	}
	return bucket.Range{Start: counts[first].Start.Add(-week), End: counts[first].Start}
}
