package runner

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
	"github.com/assay/assay/internal/store"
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

// Units reads units from the source, with their input and output in full, and
// publishes nothing. Use may itself use the store.
func (r *Runner) Units(ctx context.Context, m *config.Monitor, selection Selection, use func(*Found) error) error {
	idLists := [][]string{nil}
	if len(selection.IDs) > 0 {
		idLists = slices.Collect(slices.Chunk(slices.Compact(slices.Sorted(slices.Values(selection.IDs))), store.ListedUnits))
	}
	if len(selection.IDs) > 0 && !selection.filtered {
		unfiltered, definition := *m, *m.Monitor
		definition.Filters, unfiltered.Monitor = nil, &definition
		m = &unfiltered
	}
	if selection.buckets == nil {
		selection.buckets = []bucket.Range{cmp.Or(selection.Range, compile.AllTime)}
	}
	return r.find(ctx, m, selection.Fields, func(pinned *store.Store, query *compile.Query, add func(*compile.Pick) error) error {
		for _, ids := range idLists {
			batch := query.Batch(selection.buckets)
			batch.IDs = ids
			batch.Uniform = true
			batch.Examples = 0
			batch.Sample = monitors.Sample{Max: cmp.Or(selection.Limit, math.MaxInt32)}
			if err := withUnits(ctx, pinned, batch, func(s *store.Store) error { return batch.ReadPicks(ctx, s, add) }); err != nil {
				return err
			}
		}
		return nil
	}, use)
}

// mostRanges is how many separate stretches of time one search names; past it, it reads all that lies between them.
const mostRanges = 250

// UnitsByID passes on, once each, those of the units that are in the source and match
// the monitor's filters. Their scores say where to look, so all time is searched only for the others.
func (r *Runner) UnitsByID(ctx context.Context, m *config.Monitor, ids, fields []string, use func(*trace.Unit) error) error {
	pending := map[string]bool{}
	for _, id := range ids {
		pending[id] = true
	}
	search := func(within []bucket.Range, ids []string) error {
		return r.Units(ctx, m, Selection{buckets: within, IDs: ids, Fields: fields, filtered: true}, func(found *Found) error {
			if !pending[found.ID] {
				return nil
			}
			delete(pending, found.ID)
			return use(found.Unit)
		})
	}
	scored, err := r.Store.FindScored(ctx, m.Name, ids)
	if err != nil {
		return err
	}
	slices.SortFunc(scored, func(a, b results.ScoredUnit) int { return a.BucketStart.Compare(b.BucketStart) })
	for near := range slices.Chunk(scored, store.ListedUnits) {
		nearIDs := make([]string, len(near))
		within := make([]bucket.Range, len(near))
		for i, unit := range near {
			nearIDs[i] = unit.UnitID
			within[i] = m.Calendar.At(unit.BucketStart)
		}
		within = bucket.Merge(within)
		if len(within) > mostRanges {
			within = []bucket.Range{{Start: within[0].Start, End: within[len(within)-1].End}}
		}
		if err := search(within, nearIDs); err != nil {
			return err
		}
	}
	for others := range slices.Chunk(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !pending[id] }), store.ListedUnits) {
		if err := search(nil, others); err != nil {
			return err
		}
	}
	return nil
}

// picker reads picks on a pinned store, and passes each to add.
type picker func(pinned *store.Store, query *compile.Query, add func(*compile.Pick) error) error

func (r *Runner) find(ctx context.Context, m *config.Monitor, fields []string, pick picker, use func(*Found) error) error {
	var picks spool.Spool[compile.Pick]
	defer picks.Close()
	var evaluators []*evaluator
	err := r.Store.Pinned(ctx, func(pinned *store.Store) error {
		query, err := r.compile(ctx, pinned, m, append([]string{"input", "output"}, fields...))
		if err == nil {
			err = query.Bind(ctx, pinned)
		}
		if err != nil {
			return err
		}
		evaluators = r.prepareEvaluators(m, query)[len(m.PreparedJudges):]
		return pick(pinned, query, picks.Add)
	})
	if err != nil {
		return err
	}
	for pick, err := range picks.All() {
		if err != nil {
			return err
		}
		found := &Found{pick.Unit(), pick.Time, m.Calendar.At(pick.Time).Start, pick.Segment, map[string]judge.Verdict{}}
		for _, e := range evaluators {
			verdict := e.check(pick, found.Unit)
			if verdict.Status == results.StatusError { // the warehouse's error quotes the unit, perhaps cut short
				verdict.Reasoning = r.Project.Mask(verdict.Reasoning)
			}
			found.Checks[e.name] = verdict
		}
		if err := use(found); err != nil {
			return err
		}
	}
	return nil
}
