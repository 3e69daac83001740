package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// versionedTables are those whose rows carry an evaluator's version.
var versionedTables = []string{"scores", "metrics", "segment_metrics", "expectations", "alerts", "canaries", "canary_units", "exported_scores"}

// RenameVersion gives the rows of a series another version, if the lease still holds.
func (l *Lease) RenameVersion(ctx context.Context, series results.Series, to string) error {
	return l.store.Transact(ctx, func(tx *Tx) error {
		if err := l.fence(ctx, &tx.tables, "renew lease", l); err != nil {
			return err
		}
		for _, table := range versionedTables {
			_, err := tx.exec(ctx, "rename version", struct {
				results.Series
				Table, Monitor, To string
			}{series, table, l.Monitor, to})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Rewind forgets that buckets from an instant on were done, and deletes the empty ones. Scores stay.
func (l *Lease) Rewind(ctx context.Context, to time.Time) error {
	data := struct {
		*Lease
		To time.Time
	}{l, to}
	return l.store.Transact(ctx, func(tx *Tx) error {
		if err := l.fence(ctx, &tx.tables, "fence rewind", data); err != nil {
			return err
		}
		for _, template := range []string{"rewind metrics", "rewind segment metrics", "rewind expectations", "rewind buckets"} {
			if _, err := tx.exec(ctx, template, data); err != nil {
				return err
			}
		}
		return nil
	})
}
