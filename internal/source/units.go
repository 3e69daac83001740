package source

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// Selection chooses units from a monitor's source.
type Selection struct {
	// Range is when the units fall; zero is any time, which reads the whole source.
	Range bucket.Range
	// IDs, if any, are the units wanted, whether or not they match the monitor's filters.
	IDs []string
	// Limit, if not 0, takes a simple random sample, the same each time.
	Limit int
	// Fields are wanted beyond those that the monitor's evaluators read.
	Fields []string

	// filtered holds IDs to the monitor's filters too.
	filtered bool
	// buckets, if any, are read in place of Range.
	buckets []bucket.Range
}

// Found is a unit as evaluators see it. Its text is not masked.
type Found struct {
	*trace.Unit
	Time, BucketStart time.Time
	Segment           string
	// Checks holds the result of each of the monitor's checks, by name.
	Checks map[string]judge.Verdict
}

// listedUnits is the most units that one statement names.
const listedUnits = 5000

// Units reads units with their input and output in full. No query is open while use is called.
func (s Set) Units(ctx context.Context, m *config.Monitor, selection Selection, use func(*Found) error) error {
	idLists := [][]string{nil}
	if len(selection.IDs) > 0 {
		ids := slices.Compact(slices.Sorted(slices.Values(selection.IDs)))
		idLists = slices.Collect(slices.Chunk(ids, listedUnits))
	}
	if len(selection.IDs) > 0 && !selection.filtered {
		m = m.With(func(definition *monitors.Monitor) { definition.Filters = nil })
	}
	if selection.buckets == nil {
		selection.buckets = []bucket.Range{cmp.Or(selection.Range, compile.AllTime)}
	}
	r, err := s.TextReader(ctx, m, selection.Fields...)
	if err != nil {
		return err
	}
	for _, ids := range idLists {
		batch := r.Query.Batch(selection.buckets)
		batch.IDs = ids
		batch.Uniform = true
		batch.Examples = 0
		batch.Sample = monitors.Sample{Max: cmp.Or(selection.Limit, math.MaxInt32)}
		if _, err := r.Find(ctx, batch, use); err != nil {
			return err
		}
	}
	return nil
}

// TextReader is a bound Reader whose units have their input and output in full.
func (s Set) TextReader(ctx context.Context, m *config.Monitor, further ...string) (*Reader, error) {
	r, err := s.Reader(ctx, m, append([]string{"input", "output"}, further...)...)
	if err != nil {
		return nil, err
	}
	return r, r.Bind(ctx)
}

// Summary is what a batch held besides its picked units.
type Summary struct {
	// InWindow and Matched count units. They are 0 unless the batch has a Limit.
	InWindow, Matched int64
	Faults            []*compile.Fault
}

// Find passes on the units that a batch picks, with the results of their checks.
func (r *Reader) Find(ctx context.Context, batch *compile.Batch, use func(*Found) error) (Summary, error) {
	var summary Summary
	picks := new(spool.Spool[compile.Pick])
	defer func() { _ = picks.Close() }()
	begin := func() {
		_ = picks.Close()
		picks = new(spool.Spool[compile.Pick])
		summary = Summary{}
	}
	rows := compile.Rows{Pick: func(pick *compile.Pick) error { return picks.Add(pick) }}
	if batch.Limit > 0 {
		rows.Statistics = summary.count
	}
	faults, err := r.Scan(ctx, batch, begin, rows)
	if err != nil {
		return summary, err
	}
	summary.Faults = faults
	for pick, err := range picks.All() {
		if err == nil {
			err = use(r.found(pick))
		}
		if err != nil {
			return summary, err
		}
	}
	return summary, nil
}

func (s *Summary) count(statistics *compile.Statistics) error {
	if statistics.Segment == "" {
		s.InWindow += statistics.InWindow
		s.Matched += statistics.Population
	}
	return nil
}

func (r *Reader) found(pick *compile.Pick) *Found {
	found := &Found{
		Unit:        pick.Unit(),
		Time:        pick.Time,
		BucketStart: r.monitor.Calendar.At(pick.Time).Start,
		Segment:     pick.Segment,
		Checks:      map[string]judge.Verdict{},
	}
	for _, c := range r.Checks {
		verdict := c.Verdict(pick, found.Unit)
		if verdict.Status == results.StatusError { // the source's error quotes the unit, perhaps cut short
			verdict.Reasoning = r.project.Mask(verdict.Reasoning)
		}
		found.Checks[c.Name] = verdict
	}
	return found
}
