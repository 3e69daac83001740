package compile

import (
	"slices"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// The part of a view that gives a span with no context of its own what earlier retrievers returned.

// MaxRetrievers is how many of them count, the latest first. With no limit, the
// contexts of one trace's spans would together grow as the square of its length.
const MaxRetrievers = 200

func (view) MaxRetrievers() int { return MaxRetrievers }

func (v view) FillsContext() bool { return v.Reads("context") && v.query.source.Has("kind") }

func (v view) CopiesName() string {
	if v.FillsContext() {
		return "bare_copies"
	}
	return "span_copies"
}

// LastContextOnly is true where a span's context matters only as that of its group.
// A checksum must not depend on how far back the statement happens to read, so the census takes all.
func (v view) LastContextOnly() bool {
	return v.Scope() != monitors.ScopeSpan && !v.hashed && !slices.Contains(v.extraSpanFields, "context")
}

// RetrieverOutput is an aggregate over the copies of a retriever.
func (v view) RetrieverOutput() string {
	output := "s.output"
	if v.hashed {
		output = "case when s.output is not null then " + v.dialect().Hash([]string{"s.output", "s.start_time", "s.span_id"}) + " end"
	}
	return v.dialect().First(output, []dialects.Order{byTime("coalesce(s.end_time, s.start_time)", true)})
}

// JoinedOutputs is an aggregate over the retrievers of a span.
func (v view) JoinedOutputs() string {
	if v.hashed {
		return cast(v.dialect(), "sum(r.output)", dialects.Text)
	}
	return v.dialect().Join("r.output", "\n\n", []dialects.Order{byTime("r.start_time", false), {By: "r.span_id", Type: dialects.Text}})
}
