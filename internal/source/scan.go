package source

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/sql/compile"
)

// Scan has the source filter, group, segment, check and sample a batch. It returns the expressions that
// had to be kept from some units. The batch may be read more than once; begin is called before each
// try, and must forget the rows of the last.
func (r *Reader) Scan(ctx context.Context, batch *compile.Batch, begin func(), rows compile.Rows) ([]*compile.Fault, error) {
	conn := r.Spans.Conn.scanning()
	read := func() error {
		return repeatIfCutShort(ctx, func() error {
			begin()
			return batch.Read(ctx, conn, rows)
		})
	}
	var faults []*compile.Fault
	unguarded := *batch
	err := batch.AroundBadRows(ctx, conn, func() (err error) {
		*batch = unguarded // so that each try finds all of the monitor's own faults
		faults, err = readAroundFaults(ctx, conn, batch, read)
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(faults, r.Spans.Faults()...), nil
}

// readAroundFaults reads, and if the monitor's own SQL fails on some units, reads again with it kept from them.
func readAroundFaults(ctx context.Context, conn *Connection, batch *compile.Batch, read func() error) ([]*compile.Fault, error) {
	var faults []*compile.Fault
	err := read()
	if errors.Is(err, dialects.ErrBadValue) {
		faults, err = batch.AvoidFaults(ctx, conn)
		if err != nil {
			return nil, err
		}
		// Units that were asked for by id say nothing of the others.
		if i := slices.IndexFunc(faults, isBrokenFilter); i >= 0 && len(batch.IDs) == 0 {
			return nil, faults[i].Err()
		}
		err = read()
	}
	if err != nil {
		return nil, batch.Blame(ctx, conn, err)
	}
	return faults, nil
}

// isBrokenFilter is true of a filter that fails on every row, and on more than bad luck in a quiet hour explains.
// It would leave no unit, so a run that fails for it holds nothing back.
func isBrokenFilter(fault *compile.Fault) bool {
	const fewRows = 10
	return fault.Role == compile.FilterRole && fault.Everywhere && fault.Rows > fewRows
}
