package results

import "time"

// HistoryQuery asks for one metric of one version of an evaluator, for a condition.
type HistoryQuery struct {
	Monitor, Alert, Evaluator, Version, Metric string
	Segments, Anomalous                        bool
	// Ranked asks for the readings' Ranks.
	Ranked bool
	// MinCount and MissingIsZero say which segments the Census counts in a bucket: those with a reading of so many
	// units, or all that have been seen by then.
	MinCount      int
	MissingIsZero bool
	// Context is how far to read before the first bucket to evaluate.
	Context time.Duration
	// PageSize is how many readings of segments are held at once, unless one segment has more.
	PageSize int64
}

// Back is the context, as a move back in time.
func (q HistoryQuery) Back() time.Duration { return -q.Context }

// Reading is a metric in one bucket.
type Reading struct {
	Start         time.Time
	Value, Stddev float64
	// N is the effective sample size, Weight the units it stands for, and Count the units evaluated.
	N, Weight float64
	Count     int64
	Ranks     *Ranks
}

// Ranks are the order statistics that a bucket stores.
type Ranks struct{ Min, P50, P95, Max float64 }

// History is the answer to a HistoryQuery.
type History struct {
	// Published lists the starts of the published buckets, empty ones too, oldest first.
	Published []time.Time
	// Readings holds each segment's buckets that have the metric, oldest first.
	Readings map[string][]Reading
	// Learnt is like Readings, for the sample of the past that was taken when the version was new.
	Learnt map[string][]Reading
	// States holds the states other than normal in expectations, by segment and Unix time.
	States map[string]map[int64]string
	// BucketEvaluated and SegmentsEvaluated are the newest buckets that have expectations.
	BucketEvaluated, SegmentsEvaluated time.Time
	// Written is the newest with any under the condition's name, whatever it then tested.
	Written time.Time

	// Census is the number of segments in each bucket, by Unix time. An anomaly condition
	// gets it in place of the segments' Readings, when those are left for EachPage.
	Census map[int64]int

	// Pages reads the segments, if there were too many to read at once. Otherwise it is nil.
	Pages SegmentPages
}

// SegmentPages reads the segments that a history left out.
type SegmentPages interface {
	// Each calls use with the Readings, Learnt and States of the chosen segments, a page at a time.
	Each(choice SegmentChoice, use func(*History) error) error
}

// EachPage calls use with the history, and then with each page of the chosen segments that it left out.
func (h *History) EachPage(choice SegmentChoice, use func(*History) error) error {
	err := use(h)
	if err != nil || h.Pages == nil {
		return err
	}
	return h.Pages.Each(choice, use)
}

// EvaluatedUntil is the newest bucket in which a segment's like had expectations.
func (h *History) EvaluatedUntil(segment string) time.Time {
	if segment == WholeBucket {
		return h.BucketEvaluated
	}
	return h.SegmentsEvaluated
}

// SegmentChoice says which segments' histories are needed. Its zero value chooses all.
type SegmentChoice struct {
	// Since chooses the segments with a reading in that bucket or a later one.
	Since time.Time
	// Names are chosen too, however long ago their last reading was.
	Names []string
}
