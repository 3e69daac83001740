package alert

import (
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/spool"
)

// Expectations holds rows of expectations outside memory, since a new condition
// has one for every stored bucket of every segment. Close it after use.
type Expectations struct {
	series spool.Spool[seriesExpectations]
}

type seriesExpectations struct {
	// Shared has the columns that are the same in every bucket.
	Shared  results.Expectation
	Buckets []expectation
}

type expectation struct {
	Start    int64
	State    anomaly.State
	Observed float64
	Band     anomaly.Band
	HasBand  bool
}

func (e *Expectations) add(t *conditionEvaluation, segment string, buckets []expectation) error {
	if len(buckets) == 0 {
		return nil
	}
	shared := results.Expectation{Monitor: t.monitor.Name, Alert: t.Name, Evaluator: t.Evaluator, Version: t.Version, Metric: t.Metric, Segment: segment}
	return e.series.Add(&seriesExpectations{shared, buckets})
}

// expectationsPerPage is about 5 MB of rows.
const expectationsPerPage = 25_000

// EachPage calls use with some of the rows at a time, and with none if there are none.
func (e *Expectations) EachPage(use func([]results.Expectation) error) error {
	var page []results.Expectation
	for series, err := range e.series.All() {
		if err == nil && len(page) >= expectationsPerPage {
			err = use(page)
			page = page[:0]
		}
		if err != nil {
			return err
		}
		for i := range series.Buckets {
			b := &series.Buckets[i]
			row := series.Shared
			row.BucketStart = time.Unix(b.Start, 0).UTC()
			row.State = string(b.State)
			row.Observed = b.Observed
			if b.HasBand {
				row.Expected = &b.Band.Expected
				row.ExpectedLow = &b.Band.Low
				row.ExpectedHigh = &b.Band.High
			}
			page = append(page, row)
		}
	}
	return use(page)
}

// Close frees what holds the rows.
func (e *Expectations) Close() error { return e.series.Close() }
