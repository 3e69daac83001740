package align

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

const excerptBytes = 500

// labelledUnit is a unit's text beside its labels.
type labelledUnit struct {
	consensus
	unit *trace.Unit
}

// shuffled orders units at random, the same way each time.
func shuffled(purpose, unitID string) uint64 {
	hash := sha256.Sum256([]byte(purpose + " " + unitID))
	return binary.BigEndian.Uint64(hash[:])
}

func byShuffle(a, b string) int { return cmp.Compare(shuffled("choose", a), shuffled("choose", b)) }

// labelledUnits finds the units that the first judge has labels for, with all
// that the judges read, and counts those that have left the source.
func (a *Aligner) labelledUnits(ctx context.Context, limit int, judges ...*judge.Judge) (units []labelledUnit, missing int, err error) {
	j := judges[0]
	if err := a.takeFieldLabels(ctx, j, cmp.Or(limit, takenFromField)); err != nil {
		return nil, 0, err
	}
	labels, err := a.Store.Labels(ctx, a.Monitor.Name, j.Name())
	if err != nil {
		return nil, 0, err
	}
	merged := byUnit(labels)
	if len(merged) == 0 {
		return nil, 0, fmt.Errorf("%s has no labels; export units with `assay dataset %s --out to-label.csv`, fill in their values, and `assay labels import` the file", j.Name(), a.Monitor.Name)
	}
	if limit > 0 && limit < len(merged) {
		slices.SortFunc(merged, func(a, b consensus) int { return byShuffle(a.UnitID, b.UnitID) })
		merged = merged[:limit]
	}
	found := map[string]*trace.Unit{}
	var ids []string
	for _, c := range merged {
		if scale := j.Scale(); c.Value < scale.Min || c.Value > scale.Max {
			return nil, 0, fmt.Errorf("the label %g of %s is off the scale of %s, which has changed since; import the labels again with --scale", c.Value, c.UnitID, j.Name())
		}
		if c.Fields == "" {
			ids = append(ids, c.UnitID)
			continue
		}
		found[c.UnitID], err = c.Fields.Unit(c.UnitID)
		if err != nil {
			return nil, 0, err
		}
	}
	err = a.unitsByID(ctx, a.unfiltered(), ids, judge.FieldsOf(judges...), func(u *trace.Unit) error {
		found[u.ID] = u
		return nil
	})
	for _, c := range merged {
		if unit := found[c.UnitID]; unit != nil {
			units = append(units, labelledUnit{c, unit})
		}
	}
	if err == nil && len(units) == 0 {
		err = fmt.Errorf("none of the %d labelled units is in the source any more", len(merged))
	}
	return units, len(merged) - len(units), err
}

// filtered is the monitor with other filters, and no evaluators whose fields would be read for nothing.
func (a *Aligner) filtered(filters []monitors.Filter) *config.Monitor {
	return a.Monitor.Only().With(func(m *monitors.Monitor) {
		m.Filters = filters
		m.Segments = nil
	})
}

// unitsByID passes on those of the units that are in the source and match m's filters. Their scores say where to look.
func (a *Aligner) unitsByID(ctx context.Context, m *config.Monitor, ids, fields []string, use func(*trace.Unit) error) error {
	scored, err := a.Store.FindScored(ctx, m.Name, ids)
	if err != nil {
		return err
	}
	return a.Sources.UnitsByID(ctx, m, source.Wanted{IDs: ids, Scored: scored, Fields: fields}, use)
}

// unfiltered is for labelled units, which stay of use when the monitor's filters change.
func (a *Aligner) unfiltered() *config.Monitor { return a.filtered(nil) }

// knownUnits tells which of the ids have a score, or are in the source.
func (a *Aligner) knownUnits(ctx context.Context, ids []string) (map[string]bool, error) {
	known := map[string]bool{}
	scored, err := a.Store.FindScored(ctx, a.Monitor.Name, ids)
	if err != nil {
		return nil, err
	}
	for _, u := range scored {
		known[u.UnitID] = true
	}
	others := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return known[id] })
	return known, a.unitsByID(ctx, a.unfiltered(), others, nil, func(u *trace.Unit) error {
		known[u.ID] = true
		return nil
	})
}

func (a *Aligner) excerpt(unit *trace.Unit, field string) string {
	return judge.Shorten(a.Monitor.Masker.Mask(unit.Fields[field]), excerptBytes)
}
