package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/sql/compile"
)

// Reader is a monitor, compiled over its agent's spans.
type Reader struct {
	Spans *Spans
	Query *compile.Query
	// Checks are the monitor's own, in its order.
	Checks []*Check

	project *config.Project
	monitor *config.Monitor
}

// Compile writes a monitor's SQL over spans that need not be connected. The sample will also carry the further fields.
func Compile(spans *compile.Source, m *config.Monitor, further ...string) (*compile.Query, error) {
	var wanted []string
	for _, e := range m.Evaluators {
		if e.Judge != nil || !compile.Computes(spans.Dialect(), e.Check) {
			wanted = append(wanted, e.Fields...)
		}
	}
	return compile.New(spans, m.Monitor, slices.Concat(wanted, further))
}

// Reader connects to a monitor's source, and compiles the monitor for it.
func (s Set) Reader(ctx context.Context, m *config.Monitor, further ...string) (*Reader, error) {
	spans, err := s.Spans(ctx, m.Agent)
	if err != nil {
		return nil, err
	}
	query, err := Compile(spans.Source, m, further...)
	if err != nil {
		return nil, err
	}
	r := &Reader{Spans: spans, Query: query, project: s.Project, monitor: m}
	for _, e := range m.Evaluators {
		if e.Check != nil {
			r.Checks = append(r.Checks, newCheck(e, query))
		}
	}
	return r, nil
}

// Bind finds out which checks in SQL are numbers. Call it before Scan.
func (r *Reader) Bind(ctx context.Context) error { return r.Query.Bind(ctx, r.Spans.Conn) }

// Newest is the start of the last span before an instant, or zero if there is none.
func (r *Reader) Newest(ctx context.Context, before time.Time) (time.Time, error) {
	var newest time.Time
	err := repeatIfCutShort(ctx, func() (err error) {
		newest, err = r.Query.Newest(ctx, r.Spans.Conn, before)
		return err
	})
	return newest, err
}

// Census counts the rows of some buckets, and checksums those of them that are watched. The result is by bucket start.
func (r *Reader) Census(ctx context.Context, counted, watched []bucket.Range) (map[time.Time]compile.Census, error) {
	if len(counted) == 0 {
		return nil, nil
	}
	conn := r.Spans.Conn.scanning()
	var census map[time.Time]compile.Census
	err := repeatIfCutShort(ctx, func() (err error) {
		census, err = r.Query.TakeCensus(ctx, conn, counted, watched)
		return err
	})
	if err != nil {
		return nil, r.Query.Batch(counted).Blame(ctx, conn, err)
	}
	return census, nil
}

// SampleOnlyNote names the checks that were meant to cover every unit and cannot on this source, or is "".
func (r *Reader) SampleOnlyNote() string {
	var names []string
	for _, c := range r.Checks {
		if c.InSQL == nil && !c.Check.OnSample() {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("only the sample is checked by %s, since the source %s is on Postgres before 16, which cannot test JSON",
		strings.Join(names, " and "), r.Spans.Agent.Source)
}
