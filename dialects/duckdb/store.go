package duckdb

import "github.com/assay/assay/dialects"

// The half of the dialect that only Assay's own tables need.

func (Dialect) StoreTraits() dialects.StoreTraits {
	return dialects.StoreTraits{LongText: "using compression zstd"}
}

func (Dialect) Now() string { return "cast(now() as timestamp)" }

func (d Dialect) Prepare() []string {
	return []string{"create schema if not exists " + d.Ident(d.Schema)}
}

// Index is empty: DuckDB skips row groups by their ranges, and an index only slows loading.
func (Dialect) Index(string, string, []string) string { return "" }

func (d Dialect) CommentColumns(_, relation string, pairs ...string) string {
	return dialects.CommentEachColumn(d, relation, pairs)
}
