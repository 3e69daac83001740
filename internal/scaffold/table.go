package scaffold

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// place is a column, or a path into one, with what a few rows have there.
type place struct {
	name, sql string
	kind      dialects.Type
	values    []rawjson.Value
}

// AgentTable is a table that holds an agent's spans.
type AgentTable struct {
	Agent, Table string
	// Source is a name under [sources], or "" for the warehouse.
	Source string
}

// Draft looks at the table, and returns the part of assay.toml that reads it.
func (t AgentTable) Draft(ctx context.Context, conn *source.Connection) (string, error) {
	agent := t.Agent
	d := conn.Dialect()
	spans, err := compile.NewSource(d, "", &monitors.Agent{Name: agent, Table: monitors.SQL{"default": t.Table}})
	if err != nil {
		return "", err
	}
	columns, glimpsed, err := spans.Glimpse(ctx, conn)
	if err != nil {
		return "", err
	}
	places := placesOf(d, columns, glimpsed)
	format := monitors.FormatSnowflakeEvents
	var mapped map[string]string
	if find(places, "record_type") == nil || find(places, "record_attributes") == nil {
		format, mapped = guess(d, places)
	}
	var toml strings.Builder
	fmt.Fprintf(&toml, "[agents.%s]\n", key(agent))
	if t.Source != "" {
		fmt.Fprintf(&toml, "source = %s\n", quote(t.Source))
	}
	fmt.Fprintf(&toml, "table = %s\n", quote(t.Table))
	if format != monitors.FormatColumns {
		fmt.Fprintf(&toml, "format = %q\n", format)
	}
	if len(mapped) > 0 {
		fmt.Fprintf(&toml, "\n# Each field is SQL over the table. A column with a field's name needs no line.\n[agents.%s.columns]\n", key(agent))
	}
	for _, field := range trace.SpanFields {
		if mapped[field] != "" {
			fmt.Fprintf(&toml, "%s = %s\n", field, quote(mapped[field]))
		}
	}
	return toml.String(), nil
}

func placesOf(d dialects.Dialect, columns []dialects.Column, glimpsed [][]*string) (places []*place) {
	plain := regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	if d.Name() == "snowflake" {
		plain = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	}
	for _, column := range columns {
		p := &place{name: column.Name, sql: d.Ident(column.Name), kind: column.Type}
		if lower := strings.ToLower(column.Name); plain.MatchString(column.Name) && lower != "end" && lower != "start" {
			p.name = lower
			p.sql = lower
		}
		places = append(places, p)
	}
	for _, row := range glimpsed {
		for i, text := range row {
			if text == nil {
				continue
			}
			value := rawjson.Parse(*text)
			if !value.IsObject() {
				value = rawjson.Quote(*text)
			}
			places[i].values = append(places[i].values, value)
			for path, inner := range ingest.Paths(places[i].name, value) {
				p := find(places, path)
				if p == nil {
					p = &place{name: path, sql: "{{" + path + "}}", kind: dialects.Text}
					places = append(places, p)
				}
				p.values = append(p.values, inner)
			}
		}
	}
	return places
}

func find(places []*place, name string) *place {
	if i := slices.IndexFunc(places, func(p *place) bool { return strings.EqualFold(p.name, name) }); i >= 0 {
		return places[i]
	}
	return nil
}

func guess(d dialects.Dialect, places []*place) (format string, mapped map[string]string) {
	var names []string
	for _, p := range places {
		names = append(names, p.name)
	}
	guessed := ingest.GuessMapping(names)
	of := func(field string) *place {
		if guessed[field] != "" {
			return find(places, guessed[field])
		}
		return find(places, field)
	}
	format = monitors.FormatColumns
	mapped = map[string]string{}
	if find(places, "output") == nil && followsConventions(of("attributes")) {
		format = monitors.FormatOTel
	}
	for _, field := range trace.StoredFields {
		_, byConvention := trace.ConventionRules().Fields[field]
		switch p := of(field); {
		case p == nil, field == "agent", format == monitors.FormatOTel && byConvention && field != "name":
		case monitors.IsTimeField(field) && sinceEpoch(p, d) != "":
			mapped[field] = sinceEpoch(p, d)
		case guessed[field] != "":
			mapped[field] = p.sql
		}
	}
	if duration := find(places, "duration_ms"); duration != nil && of("end_time") == nil && of("latency_ms") == nil {
		mapped["latency_ms"] = duration.sql
	}
	if start := of("start_time"); of("span_id") == nil && start != nil { // rows with the same time and text are then one
		parts := []string{"cast(" + start.sql + " as " + d.Type(dialects.Text) + ")"}
		for _, p := range []*place{of("input"), of("output")} {
			if p != nil {
				parts = append(parts, "coalesce(cast("+p.sql+" as "+d.Type(dialects.Text)+"), '')")
			}
		}
		mapped["span_id"] = "md5(" + strings.Join(parts, " || ") + ")"
	}
	return format, mapped
}

func followsConventions(attributes *place) bool {
	return attributes != nil && slices.ContainsFunc(attributes.values, func(value rawjson.Value) bool {
		var span trace.Span
		span.FillFrom(value.Object())
		return span.Kind != trace.KindOther
	})
}

// sinceEpoch converts a count of seconds or of a smaller unit, which its size tells. It is "" for any other time.
func sinceEpoch(p *place, d dialects.Dialect) string {
	if len(p.values) == 0 {
		return ""
	}
	unit, isCount := rows.ValueOf(p.values[0]).EpochUnit()
	if !isCount {
		return ""
	}
	number := p.sql
	if p.kind == dialects.Text {
		number = "cast(" + number + " as decimal(30, 6))"
	}
	scale := map[time.Duration]int{time.Millisecond: 3, time.Microsecond: 6, time.Nanosecond: 9}[unit]
	switch {
	case d.Name() == "snowflake":
		return fmt.Sprintf("to_timestamp_ntz(%s, %d)", number, scale)
	case scale > 0:
		return fmt.Sprintf("to_timestamp(%s / 1%s.0)", number, strings.Repeat("0", scale))
	}
	return "to_timestamp(" + number + ")"
}
