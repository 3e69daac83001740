package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/sql/compile"
)

// read has the warehouse filter, group, segment, check and sample the batch.
func (b *batch) read(ctx context.Context) error {
	defer b.noteMappingFaults() // which the census may have met, even if it found no span
	defer b.keepWithheldUnfinished()
	if !b.hasRowsToRead() {
		return nil
	}
	statements := b.query.Batch(slices.DeleteFunc(slices.Clone(b.ranges), b.withheld))
	if !slices.ContainsFunc(b.ranges, b.settled) { // so the census has seen every unit
		statements.Earliest = statements.Buckets[0].Start
		for _, r := range b.ranges {
			statements.Earliest = bucket.Earlier(statements.Earliest, cmp.Or(b.plan.census[r.Start].Earliest, r.Start))
		}
	}
	faults, err := withUnitsAndFaults(ctx, b.store, statements, func(s *store.Store) error {
		b.reset() // the warehouse may have the scan repeated
		if err := statements.ReadStatistics(ctx, s, b.addStatistics); err != nil {
			return err
		}
		return statements.ReadPicks(ctx, s, b.addPick)
	})
	if err != nil {
		return err
	}
	for _, fault := range faults {
		if err := b.reportFault(ctx, fault); err != nil {
			return err
		}
		if err := b.withhold(ctx, fault); err != nil {
			return err
		}
	}
	return nil
}

// reportFault notes an expression that fails on some units. One that fails on all of them, where
// nothing has been scored before, is a mistake in the SQL and not in the data, so it fails the run.
func (b *batch) reportFault(ctx context.Context, fault *compile.Fault) error {
	if fault.Everywhere {
		evaluators := b.monitor.Evaluators()
		if fault.Role == compile.CheckRole {
			evaluators = []string{fault.Check}
		}
		evaluated, err := b.store.EverEvaluated(ctx, b.monitor.Name, evaluators)
		if err != nil {
			return err
		}
		if len(evaluated) == 0 {
			return errors.New(b.Project.Mask(fault.Err().Error()))
		}
	}
	b.noteOnce(fault.String())
	return nil
}

func (b *batch) noteMappingFaults() {
	for _, fault := range b.query.Source().Faults() {
		b.noteOnce(fault.String())
	}
}

// noteOnce masks the note, since it may quote a trace.
func (b *batch) noteOnce(note string) {
	b.report.noteOnce(b.Project.Mask(note))
}

// withUnits calls read while the batch's temporary table exists. Read may be called again if a statement fails.
func withUnits(ctx context.Context, pinned *store.Store, batch *compile.Batch, read func(*store.Store) error) error {
	_, err := withUnitsAndFaults(ctx, pinned, batch, read)
	return err
}

// withUnitsAndFaults also returns the expressions that had to be kept from some units.
func withUnitsAndFaults(ctx context.Context, pinned *store.Store, batch *compile.Batch, read func(*store.Store) error) ([]*compile.Fault, error) {
	send := func(s *store.Store) error {
		if err := s.ExecAll(ctx, batch.CreateUnits()); err != nil {
			return err
		}
		if err := read(s); err != nil {
			return err
		}
		return s.ExecAll(ctx, batch.DropUnits())
	}
	conn := scanConnection{pinned}
	var faults []*compile.Fault
	unguarded := *batch
	err := batch.AroundBadRows(ctx, conn, func() (err error) {
		*batch = unguarded // so that each try finds all of the monitor's own faults
		faults, err = conn.scanAroundFaults(ctx, batch, send)
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(faults, batch.Source().Faults()...), nil
}

// scanAroundFaults scans, and if the monitor's own SQL fails on some units, scans again with it kept from them.
func (c scanConnection) scanAroundFaults(ctx context.Context, batch *compile.Batch, send func(*store.Store) error) ([]*compile.Fault, error) {
	var faults []*compile.Fault
	err := c.scan(ctx, send)
	if errors.Is(err, dialects.ErrBadValue) {
		faults, err = batch.AvoidFaults(ctx, c)
		if err != nil {
			return nil, err
		}
		// Units that were asked for by id say nothing of the others.
		if i := slices.IndexFunc(faults, isBrokenFilter); i >= 0 && len(batch.IDs) == 0 {
			return nil, faults[i].Err()
		}
		err = c.scan(ctx, send)
	}
	if err != nil {
		return nil, batch.Blame(ctx, c, err)
	}
	return faults, nil
}

// isBrokenFilter is true of a filter that fails on every row, and on more than bad luck in a quiet hour explains.
// It would leave no unit, so a run that fails for it holds nothing back.
func isBrokenFilter(fault *compile.Fault) bool {
	const fewRows = 10
	return fault.Role == compile.FilterRole && fault.Everywhere && fault.Rows > fewRows
}

func takeCensus(ctx context.Context, s *store.Store, query *compile.Query, counted, watched []bucket.Range) (map[time.Time]compile.Census, error) {
	if len(counted) == 0 {
		return nil, nil
	}
	conn := scanConnection{s}
	census, err := query.TakeCensus(ctx, conn, counted, watched)
	if err != nil {
		return nil, query.Batch(counted).Blame(ctx, conn, err)
	}
	return census, nil
}

// scanConnection sends statements with the settings that a monitor's scans need.
type scanConnection struct{ *store.Store }

func (c scanConnection) scan(ctx context.Context, send func(*store.Store) error) error {
	traits := c.Traits()
	if !traits.TransactionalDDL {
		return send(c.Store)
	}
	// In a transaction, a pooler keeps the session's settings and temporary table for us.
	return c.Transact(ctx, func(tx *store.Store) error {
		if traits.ForScans != "" {
			if err := tx.Exec(ctx, traits.ForScans); err != nil {
				return err
			}
		}
		return send(tx)
	})
}

func (c scanConnection) Each(ctx context.Context, query string, read func(*sqlx.Rows) error) error {
	return c.scan(ctx, func(s *store.Store) error { return s.Each(ctx, query, read) })
}
