package duckdb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
)

// syntaxTree lists what matters here of the tree that DuckDB's parser makes of a statement.
const syntaxTree = `select key, path, value ->> '$' as value
from json_tree(json_serialize_sql(?::varchar, skip_null := true, skip_empty := true))
where key in ('error_type', 'error_message', 'type', 'function_name') and type = 'VARCHAR'
order by id`

type syntaxEntry struct{ Key, Path, Value string }

var (
	// queryNodes are the parts of a query that only read. A WITH clause may hold others, such as a COPY.
	queryNodes = []string{"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}
	// readingTables are the table functions that only read. Others, such as enable_logging, write files from a SELECT.
	readingTables = regexp.MustCompile(`(?i)^(?:(?:read|parquet|duckdb|pragma)_\w+|\w+_scan|range|generate_series|repeat|unnest|glob|sniff_csv|` +
		`json_each|json_tree|query_table|histogram|histogram_values|pg_timezone_names|icu_calendar_names)$`)
	// plainPragma has no room for a query. ReadOnly lets it run only if DuckDB turns it into a SELECT.
	plainPragma = regexp.MustCompile(`(?i)^\s*pragma\s+\w+\s*(?:\(\s*'?[\w.]*'?\s*\))?[\s;]*$`)
)

// CheckReads asks DuckDB's parser what the statement holds. Its read-only transaction guards only tables, and
// turning off external access would stop the reading of files, and still leave the database's own file open to COPY.
func (w *warehouse) CheckReads(ctx context.Context, statement string) error {
	if plainPragma.MatchString(statement) {
		return nil
	}
	var tree []syntaxEntry
	if err := w.db.SelectContext(ctx, &tree, syntaxTree, dialects.Explained(statement)); err != nil {
		return err
	}
	unparsed := false
	for _, entry := range tree {
		switch entry.Key {
		case "error_type":
			unparsed = entry.Value == "parser"
		case "error_message":
			if unparsed {
				return fmt.Errorf("the statement cannot be read: %s", entry.Value)
			}
			return dialects.ErrWrites // only a query has a tree
		case "type":
			if strings.HasSuffix(entry.Value, "_NODE") && !slices.Contains(queryNodes, entry.Value) {
				return dialects.ErrWrites
			}
		case "function_name":
			if mayWrite(entry) {
				return dialects.CallMayWrite(entry.Value)
			}
		}
	}
	return nil
}

func mayWrite(call syntaxEntry) bool {
	if strings.HasSuffix(call.Path, ".function") {
		return !readingTables.MatchString(call.Value)
	}
	// It plans the statement in its argument, and planning an EXPORT makes the folder.
	return strings.EqualFold(call.Value, "json_serialize_plan")
}
