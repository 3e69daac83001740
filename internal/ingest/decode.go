// Package ingest brings spans in, from files, remote sources and OTLP
// exporters, and sends scores back to where they came from.
package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// The limits on one span.
const (
	MaxSpanSize = 16 << 20 // of its text and of its attributes; the most that every warehouse stores
	MaxDepth    = 100      // of the JSON in its attributes
	maxName     = 1000     // bytes in an id or an agent's name, which an index must hold
)

// Options say how to read spans.
type Options struct {
	// Agent labels every span. Without it, a span's own agent or service.name does.
	Agent string
	// Map gives the column, or the path in one, that holds a field.
	Map Mapping
	// At is the time of the rows that have none.
	At time.Time
	// Dates is rows.DayFirst, rows.MonthFirst or rows.YearFirst.
	Dates string

	logged *loggedEvents // nil without Loader.Logs
}

// decoder reads the spans of one file or request.
type decoder struct {
	Options
	emit func(*trace.Span) error
	// reject, if set, is told of each bad span, which stops the others only if it returns an error.
	reject func(error) error
	// fill applies the conventions to a span. It may put that off, since nothing else here depends on it.
	fill func(*trace.Span, *rawjson.Object)
	// unnamed is the agent of a span that names none; without it, that is an error.
	unnamed string

	dotted   map[string]string // see Mapping.dotted
	slots    map[string]int    // by a column's name
	found    map[string]bool   // the fields of Map that some row had
	repeats  map[uint64]int    // how often a row with no id has come
	ownIDs   bool              // whether the first row had a span_id
	first    *rows.Row
	spans    int
	notSpans string // what the file holds in their place
}

func newDecoder(options Options, emit func(*trace.Span) error) *decoder {
	return &decoder{
		Options: options, emit: emit, fill: (*trace.Span).FillFrom,
		dotted: options.Map.dotted(), slots: map[string]int{}, found: map[string]bool{}, repeats: map[uint64]int{},
	}
}

// file emits each span of a file, whatever its format. An error names its place in the file.
func (d *decoder) file(ctx context.Context, file io.Reader) error {
	stream, err := rows.Open(file)
	if err != nil {
		return err
	}
	defer stream.Close()
	switch head, _ := stream.Peek(sniffed); {
	case isFramed(head):
		err = d.frames(ctx, stream)
	case isProtobuf(head):
		err = d.protobuf(ctx, stream)
	default:
		err = d.rows(ctx, stream)
	}
	switch {
	case err != nil:
		return err
	case d.spans == 0 && d.notSpans == "logs" && d.logged == nil:
		return errors.New("it holds OpenTelemetry logs, and no traces; if they have the text of spans, give them with --logs")
	case d.spans == 0 && d.notSpans != "" && d.logged == nil:
		return fmt.Errorf("it holds OpenTelemetry %s, and no traces", d.notSpans)
	}
	for _, field := range slices.Sorted(maps.Keys(d.Map)) {
		if source := d.Map[field]; source != "" && d.first != nil && !d.found[field] {
			return d.unknownColumn(field, d.first)
		}
	}
	return nil
}

func (d *decoder) rows(ctx context.Context, stream *rows.Stream) error {
	options := rows.Options{
		Columns:   slices.Concat(trace.SpanFields, slices.Collect(maps.Values(d.Map))),
		Envelopes: []string{"resourceSpans", "resource_spans", "batches"}, Dates: d.Dates,
	}
	if len(d.Map) == 0 {
		options.Envelopes = append(options.Envelopes, "data")
	}
	return stream.Each(ctx, options, func(row *rows.Row) error {
		if err := d.record(row, nil, 0); err != nil {
			return fmt.Errorf("%s: %w", row.Place(), err)
		}
		return nil
	})
}

// wrappers are the keys under which exports and APIs put their spans, or what holds them.
var wrappers = []string{
	"resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans",
	"spans", "data", "result", "results", "trace", "traces", "span_data", "rows", "items", "records", "conversations",
}

const maxWrappers = 8

// surround is what the wrappers of a span say of it.
type surround struct {
	resource  *rawjson.Object
	processes rawjson.Value // Jaeger's resources, by id
	session   rawjson.Value
}

// record reads a row: a span, a chat log, or a wrapper of more rows.
func (d *decoder) record(row *rows.Row, around *surround, depth int) error {
	c := d.columns(row)
	defer c.release()
	switch {
	case !c.has[slotStart] && !c.mapped && has(row, "timeUnixNano", "observedTimeUnixNano"): // a log record, which has its span's id
		d.notSpans = "logs"
		return nil
	case c.isSpan():
		return d.rejecting(d.span(c, around))
	case isObservation(row):
		return d.rejecting(d.observation(row, nil))
	case isLangfuseTrace(row):
		return d.langfuseTrace(row)
	case c.has[slotMessages]:
		return d.chat(c)
	case c.mapped:
		return d.span(c, around)
	}
	for _, key := range wrappers {
		inner := row.Get(key).Document()
		if inner == "" || depth == maxWrappers || inner.IsArray() && inner.At("0") != "" && !inner.At("0").IsObject() {
			continue
		}
		around, err := around.within(row)
		if err != nil {
			return err
		}
		if inner.IsObject() {
			return d.record(row.Inner(inner), around, depth+1)
		}
		for element := range inner.Elements() {
			if err := d.record(row.Inner(element), around, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	for _, field := range row.Fields {
		switch field.Name {
		case "resourceLogs", "resourceMetrics": // a Collector can write all three to one file
			d.notSpans = strings.ToLower(strings.TrimPrefix(field.Name, "resource"))
			return nil
		case "resource", "scope", "instrumentationLibrary", "schemaUrl": // OTLP leaves out an empty list
		default:
			if d.spans > 0 || !d.At.IsZero() && c.hasText() {
				return d.rejecting(d.span(c, around))
			}
			return d.unrecognised(row)
		}
	}
	return nil
}

func (d *decoder) rejecting(err error) error {
	if err != nil && d.reject != nil {
		return d.reject(err)
	}
	return err
}

func (s *surround) within(wrapper *rows.Row) (*surround, error) {
	inner := *cmp.Or(s, new(surround))
	for _, field := range wrapper.Fields {
		switch value := field.Value.Raw(); field.Name {
		case "resource":
			inner.resource = new(rawjson.Object)
			if err := addAttributes(inner.resource, value.At("attributes"), 0); err != nil {
				return nil, err
			}
		case "processes":
			inner.processes = value
		case "info":
			inner.session = cmp.Or(value.At("trace_metadata", "mlflow.trace.session"), value.At("request_metadata", "mlflow.trace.session"))
		}
	}
	return &inner, nil
}

var errTooDeep = fmt.Errorf("its attributes are nested more than %d deep", MaxDepth)

// finish labels a span, holds it to the limits, and hands it on.
func (d *decoder) finish(span *trace.Span, attributes rawjson.Value) error {
	span.Agent = cmp.Or(d.Agent, span.Agent)
	if span.Agent == "" {
		span.Agent = cmp.Or(attributes.At("service.name").Text(), d.unnamed)
	}
	if span.Agent == "" {
		return errors.New("nothing names the span's agent; pass --agent NAME")
	}
	span.Attributes = string(attributes.Storable())
	if err := checkSize(span); err != nil {
		return err
	}
	if strings.Count(span.Attributes, "[")+strings.Count(span.Attributes, "{") > MaxDepth && attributes.Depth() > MaxDepth {
		return fmt.Errorf("span %s: %w", span.SpanID, errTooDeep)
	}
	d.spans++
	return d.emit(span)
}

func checkSize(span *trace.Span) error {
	if max(len(span.Agent), len(span.TraceID), len(span.SpanID), len(span.ParentSpanID), len(span.ConversationID)) > maxName {
		return fmt.Errorf("span %s: an id or the agent's name is over the limit of %d bytes", prose.Clip(span.SpanID, 40), maxName)
	}
	for _, text := range [...]*string{span.Input, span.Output, span.SystemPrompt, span.Context, span.Expected, &span.Attributes, &span.Name, &span.Model, &span.Workflow, &span.Task} {
		if text != nil && len(*text) > MaxSpanSize {
			return errSpanTooLarge(span.SpanID)
		}
	}
	return nil
}

func errSpanTooLarge(id string) error {
	return fmt.Errorf("span %s is over the limit of %d MiB", id, MaxSpanSize>>20)
}
