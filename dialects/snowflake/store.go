package snowflake

import "github.com/assay/assay/dialects"

// The half of the dialect that only Assay's own tables need.

func (Dialect) StoreTraits() dialects.StoreTraits {
	return dialects.StoreTraits{DDLCommits: true, AppendCommits: true, LocksTables: true}
}

func (Dialect) Now() string { return "sysdate()" }

func (d Dialect) Prepare() []string { return []string{d.createSchema()} }

func (d Dialect) createSchema() string { return "create schema if not exists " + d.Schema }

// Index is empty: Snowflake skips micro-partitions by their ranges.
func (Dialect) Index(string, string, []string) string { return "" }
