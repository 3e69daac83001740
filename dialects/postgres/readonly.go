package postgres

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
)

var (
	queryStart   = regexp.MustCompile(`(?i)^(?:\(|` + dialects.Blank + `)*(?:select|with|values|table|show)\b`)
	functionCall = regexp.MustCompile(`([\w$[:^ascii:]]+)"?` + dialects.Blank + `*\(`)
)

// harmless are the volatile functions of Postgres that people query with, and that change nothing.
var harmless = []string{
	"random", "random_normal", "gen_random_uuid", "uuidv4", "uuidv7", "clock_timestamp", "timeofday", "pg_sleep", "system", "bernoulli",
	"pg_database_size", "pg_relation_size", "pg_total_relation_size", "pg_table_size", "pg_indexes_size", "pg_is_in_recovery", "pg_blocking_pids",
}

// CheckReads refuses what a read-only transaction lets through: statements other than queries, such as COPY to a
// file and DO, and functions that act outside the transaction, such as lo_export. Postgres marks those as volatile.
func (w *warehouse) CheckReads(ctx context.Context, statement string) error {
	if !queryStart.MatchString(dialects.Explained(statement)) {
		return dialects.ErrWrites
	}
	var volatile []string
	if err := w.db.SelectContext(ctx, &volatile, "select lower(proname) from pg_catalog.pg_proc where provolatile = 'v'"); err != nil {
		return err
	}
	for _, match := range functionCall.FindAllStringSubmatch(strings.ToLower(statement), -1) {
		name := match[1]
		if slices.Contains(volatile, name) && !slices.Contains(harmless, name) {
			return dialects.CallMayWrite(name)
		}
	}
	return nil
}
