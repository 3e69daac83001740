package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

const (
	// worthIndexing is the number of spans from which reading them all at each run is felt.
	worthIndexing = 50_000
	// costlyScan is about what Postgres's planner puts on reading that many narrow rows.
	costlyScan = 1000
	slowHour   = 2 * time.Second
	// farReach is the number of spans whose ids alone take a run seconds to group.
	farReach = 1_000_000
)

// speed finds out whether a run can read an hour of a source without reading all of it. It has nothing
// to say if so. Runs find the spans of traces and conversations by time too, so one index serves every scope.
func (a *Agent) speed(ctx context.Context) []Finding {
	if a.Spans < worthIndexing || a.source.Agent.Loaded() || a.Last.Sub(*a.First) < 24*time.Hour {
		return nil
	}
	f := Finding{Kind: "source", Subject: a.Name, Status: StatusWarning}
	key, seekable := a.source.TimeKey()
	hour := "select count(*) from (" + a.source.Select([]string{"start_time"}, []bucket.Range{{Start: a.Last.Add(-time.Hour), End: *a.Last}}) + ") s"
	conn := a.source.Conn
	var err error
	switch {
	case !seekable:
		f.Detail = "start_time is converted from text, so each run reads every row"
		f.Advice = "store the time in a timestamp column, and map start_time to that"
	case a.source.Dialect().Name() == "postgres":
		f.Detail = "no index finds an hour's rows, so each run reads them all"
		f.Advice, err = missingIndex(ctx, conn, hour, key)
	default:
		started := time.Now()
		err = compile.ScanRow(ctx, conn, hour, new(int64))
		if took := time.Since(started); took >= slowHour {
			f.Detail = fmt.Sprintf("counting an hour's rows took %v", took.Round(time.Second/10))
			f.Advice = a.ordering(key)
		}
	}
	if err != nil {
		f = outcome(f.Kind, f.Subject, "", err)
	} else if f.Advice == "" {
		return nil
	}
	return []Finding{f}
}

func (a *Agent) ordering(key string) string {
	switch {
	case a.source.Dialect().Name() != "snowflake":
		return "keep the rows in order of time, in a table or in Parquet, or `assay load` them"
	case a.source.Agent.Table == nil:
		return "cluster the query's table by the date of its start_time"
	}
	return fmt.Sprintf("alter table %s cluster by (to_date(%s))", a.source.Place(), key)
}

// plan is a node of Postgres's EXPLAIN.
type plan struct {
	Kind           string  `json:"Node Type"`
	Table          string  `json:"Relation Name"`
	Cost           float64 `json:"Total Cost"`
	Schema, Filter string
	Plans          []plan
}

// scanByTime finds a large table that is read whole for a range of its rows. One that is only joined does not count.
func (p *plan) scanByTime() *plan {
	if p.Kind == "Seq Scan" && p.Cost >= costlyScan && strings.Contains(p.Filter, " >= '") {
		return p
	}
	for _, child := range p.Plans {
		if found := child.scanByTime(); found != nil {
			return found
		}
	}
	return nil
}

// missingIndex writes the index that a query lacks, or "". The plan names the table and the column behind a view or a query.
func missingIndex(ctx context.Context, conn *source.Connection, query, key string) (string, error) {
	var text string
	var explained [1]struct{ Plan plan }
	if err := compile.ScanRow(ctx, conn, "explain (verbose, format json) "+query, &text); err != nil {
		return "", err
	}
	if err := json.Unmarshal([]byte(text), &explained); err != nil {
		return "", err
	}
	found := explained[0].Plan.scanByTime()
	if found == nil {
		return "", nil
	}
	if column := regexp.MustCompile(`\(\w+\.(\w+|"[^"]+") >= '`).FindStringSubmatch(found.Filter); column != nil {
		key = column[1]
	}
	var table string
	var parent *string
	d := conn.Dialect()
	relation := fmt.Sprintf("cast(%s as regclass)", d.String(d.Ident(found.Schema)+"."+d.Ident(found.Table)))
	if err := compile.ScanRow(ctx, conn, fmt.Sprintf("select cast(%[1]s as text), cast(pg_partition_root(%[1]s) as text)", relation), &table, &parent); err != nil || parent == nil {
		return fmt.Sprintf("create index concurrently on %s (%s)", table, key), err
	}
	return fmt.Sprintf("create index on %s (%s)", *parent, key), nil // a partitioned table refuses concurrently
}

// reach warns of a monitor that looks through very many spans for those of each unit, which no index spares it.
func (a *Agent) reach(m *config.Monitor) []Finding {
	if m.Scope == monitors.ScopeSpan || !a.Last.After(*a.First) {
		return nil
	}
	within := m.MaxDuration.Duration
	spans := float64(a.Spans) * min(1, within.Seconds()/a.Last.Sub(*a.First).Seconds())
	if spans < farReach || within <= monitors.LongestTrace {
		return nil
	}
	return []Finding{{
		Kind: "monitor", Subject: m.Name, Status: StatusWarning,
		Detail: fmt.Sprintf("each run looks through about %.1f million spans, those of %.0f hours, for the parts of each %s", spans/1e6, within.Hours(), m.Scope),
		Advice: fmt.Sprintf("set max_duration to the longest that one %s lasts", m.Scope),
	}}
}
