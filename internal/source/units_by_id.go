package source

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
)

// mostRanges is how many separate stretches of time one search names; past it, it reads all that lies between them.
const mostRanges = 250

// Wanted names units to find.
type Wanted struct {
	IDs []string
	// Scored says where those of them are that have a score, so that all time is searched only for the others.
	Scored []results.ScoredUnit
	// Fields are wanted beyond those that the monitor's evaluators read.
	Fields []string
}

// UnitsByID passes on, once each, those of the units that are in the source and match the monitor's filters.
func (s Set) UnitsByID(ctx context.Context, m *config.Monitor, wanted Wanted, use func(*trace.Unit) error) error {
	pending := map[string]bool{}
	for _, id := range wanted.IDs {
		pending[id] = true
	}
	search := func(ids []string, within []bucket.Range) error {
		selection := Selection{buckets: within, IDs: ids, Fields: wanted.Fields, filtered: true}
		return s.Units(ctx, m, selection, func(found *Found) error {
			if !pending[found.ID] {
				return nil
			}
			delete(pending, found.ID)
			return use(found.Unit)
		})
	}

	scored := slices.Clone(wanted.Scored)
	slices.SortFunc(scored, func(a, b results.ScoredUnit) int { return a.BucketStart.Compare(b.BucketStart) })
	for near := range slices.Chunk(scored, listedUnits) {
		if err := search(locate(near, m.Calendar)); err != nil {
			return err
		}
	}
	others := slices.DeleteFunc(slices.Clone(wanted.IDs), func(id string) bool { return !pending[id] })
	if len(others) == 0 {
		return nil
	}
	return search(others, nil)
}

// locate gives the ids of some units, and the stretches of time that hold them.
func locate(units []results.ScoredUnit, calendar bucket.Calendar) (ids []string, within []bucket.Range) {
	for _, unit := range units {
		ids = append(ids, unit.UnitID)
		within = append(within, calendar.At(unit.BucketStart))
	}
	within = bucket.Merge(within)
	if len(within) > mostRanges {
		within = []bucket.Range{{Start: within[0].Start, End: within[len(within)-1].End}}
	}
	return ids, within
}
