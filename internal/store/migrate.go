package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/sql"
)

// migrate costs one statement when there is nothing to do.
func (s *Store) migrate(ctx context.Context) error {
	applied, err := selectAll[int](ctx, s, "applied migrations", nil)
	if errors.Is(err, dialects.ErrStalled) {
		return err
	}
	// Any other error most likely means a new schema, and otherwise will come up again below.
	missing, err := missingMigrations(applied)
	if err != nil || len(missing) == 0 {
		return err
	}
	if s.Warehouse.StoreTraits().DDLCommits {
		return s.Pinned(ctx, func(pinned *Store) error { return pinned.applyMigrations(ctx) })
	}
	return s.Transact(ctx, func(tx *Tx) error { return tx.applyMigrations(ctx) })
}

// applyMigrations relies on each statement being idempotent, since on Snowflake
// a migration can stop halfway or run twice at once.
func (t *tables) applyMigrations(ctx context.Context) error {
	if err := t.sender.ExecAll(ctx, t.Warehouse.Prepare()); err != nil {
		return err
	}
	if _, err := t.exec(ctx, "create migrations", nil); err != nil {
		return err
	}
	applied, err := selectAll[int](ctx, t, "applied migrations", nil)
	if err != nil {
		return err
	}
	missing, err := missingMigrations(applied)
	if err != nil {
		return err
	}
	scripts := sql.ForStore("migrations", t.Warehouse, t.Schema)
	for _, file := range missing {
		script, err := scripts.Render(file, nil)
		if err == nil {
			err = t.sender.ExecAll(ctx, sql.Split(script))
		}
		if err == nil {
			_, err = t.exec(ctx, "record migration", migrationVersion(file))
		}
		if err != nil {
			return fmt.Errorf("migration %s: %w", file, err)
		}
	}
	return nil
}

// Format is the number of the newest migration that this build has.
func Format() int { return migrationVersion(slices.Max(sql.Migrations())) }

func missingMigrations(applied []int) ([]string, error) {
	files := sql.Migrations()
	known := Format()
	if len(applied) > 0 && slices.Max(applied) > known {
		return nil, fmt.Errorf("it has format %d, from a newer Assay, and this one knows formats up to %d; upgrade Assay", slices.Max(applied), known)
	}
	return slices.DeleteFunc(files, func(file string) bool { return slices.Contains(applied, migrationVersion(file)) }), nil
}

func migrationVersion(file string) int {
	digits, _, _ := strings.Cut(file, "_")
	version, _ := strconv.Atoi(digits)
	return version
}
