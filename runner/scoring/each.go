package scoring

import (
	"iter"

	"github.com/assay/assay/internal/trace"
)

// Each gives Score units that are already in memory.
func Each(units []*trace.Unit) iter.Seq2[*trace.Unit, error] {
	return func(yield func(*trace.Unit, error) bool) {
		for _, unit := range units {
			if !yield(unit, nil) {
				return
			}
		}
	}
}
