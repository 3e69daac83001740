package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// The slots of a row, in the order of MappableFields.
const (
	slotTraceID = iota
	slotSpanID
	slotParentID
	slotConversationID
	slotAgent
	slotName
	slotKind
	slotWorkflow
	slotTask
	slotStart
	slotEnd
	slotStatus
	slotModel
	slotInput
	slotOutput
	slotSystemPrompt
	slotContext
	slotExpected
	slotPromptTokens
	slotCompletionTokens
	slotAttributes
	slotLatency
	slotTotalTokens
	slotMessages
	slotCount

	slotNone    = -1
	slotIgnored = -2
)

// MappableFields are the fields that a Mapping can give.
var MappableFields = slices.Concat(trace.SpanFields, []string{"messages"})

// otherNames are what exporters call the fields, squeezed.
var otherNames = map[string]int{
	"context.traceid": slotTraceID, "context.spanid": slotSpanID, "parentid": slotParentID,
	"operationname": slotName, "spanname": slotName, "statuscode": slotStatus,
	"starttimeunixnano": slotStart, "starttimens": slotStart, "starttimestamp": slotStart,
	"endtimeunixnano": slotEnd, "endtimens": slotEnd, "endtimestamp": slotEnd,
	"recordattributes": slotAttributes, "spanattributes": slotAttributes,
	"arrival": slotIgnored, "digest": slotIgnored, // of the spans table itself
}

// squeeze makes span_id, spanId and "Span ID" one name.
func squeeze(name string) string { return strings.ReplaceAll(rows.Normalize(name), "_", "") }

// columns is a row, sorted into the fields of a span and the rest.
type columns struct {
	row    *rows.Row
	fields [slotCount]rows.Field
	has    [slotCount]bool
	extra  []rows.Field
	// ownText is true if the row has an input or output column, and mapped if Map found anything in it.
	ownText, mapped bool
}

var spareColumns = sync.Pool{New: func() any { return new(columns) }}

// release lets the next row use the same memory, which is as much as a row's text.
func (c *columns) release() {
	*c = columns{}
	spareColumns.Put(c)
}

func (c *columns) value(slot int) rows.Value { return c.fields[slot].Value }

func (c *columns) set(slot int, value rows.Value) {
	c.fields[slot] = rows.Field{Name: MappableFields[slot], Value: value}
	c.has[slot] = true
}

// other is a column that is no field, by its squeezed name.
func (c *columns) other(name string) rows.Value {
	for _, field := range c.extra {
		if len(field.Name) >= len(name) && field.Name[0]|' ' == name[0] && (field.Name == name || squeeze(field.Name) == name) {
			return field.Value
		}
	}
	return rows.Value{}
}

func (c *columns) isSpan() bool { return c.has[slotSpanID] && (!c.has[slotMessages] || c.hasText()) }

func (c *columns) hasText() bool { return c.has[slotInput] || c.has[slotOutput] }

const cachedNames = 10_000

func (d *decoder) slot(name string) int {
	slot, known := d.slots[name]
	if known {
		return slot
	}
	squeezed := squeeze(name)
	slot, known = otherNames[squeezed]
	if !known {
		slot = slices.IndexFunc(MappableFields, func(field string) bool { return squeeze(field) == squeezed })
	}
	if slot >= 0 {
		if _, elsewhere := d.Map[MappableFields[slot]]; elsewhere {
			slot = slotNone
		}
	}
	if slot == slotMessages && d.Map.takesTextFrom(name) {
		slot = slotNone // so the row is one span, and not a chat log
	}
	for _, source := range d.Map {
		if rows.Normalize(source) == rows.Normalize(name) && slot == slotNone {
			slot = slotIgnored
		}
	}
	if len(d.slots) < cachedNames {
		d.slots[strings.Clone(name)] = slot
	}
	return slot
}

func (d *decoder) columns(row *rows.Row) *columns {
	c := spareColumns.Get().(*columns)
	c.row = row
	for _, field := range row.Fields {
		switch slot := d.slot(field.Name); {
		case slot == slotIgnored:
		case slot == slotNone, slot == slotMessages && !field.Value.Document().IsArray():
			c.extra = append(c.extra, field)
		case !c.has[slot]:
			c.fields[slot] = field
			c.has[slot] = true
		case field.Name == MappableFields[slot]: // its own name outranks another
			c.extra = append(c.extra, c.fields[slot])
			c.fields[slot] = field
		default:
			c.extra = append(c.extra, field)
		}
	}
	if !c.has[slotSpanID] { // the Python SDK and TruLens keep the ids together
		for _, ids := range []rawjson.Value{c.value(slotContext).Document(), c.other("trace").Document()} {
			if id := ids.At("span_id"); id != "" {
				c.set(slotSpanID, rows.ValueOf(id))
				c.set(slotTraceID, rows.ValueOf(ids.At("trace_id")))
				c.fields[slotParentID].Value = cmp.Or(c.value(slotParentID), rows.ValueOf(ids.At("parent_id")))
				c.fields[slotContext].Value = rows.Value{}
			}
		}
	}
	c.ownText = c.hasText()
	d.mapRow(c)
	return c
}

// span reads one span. A row with a span's own columns is taken as it is; the
// conventions read one that has only attributes.
func (d *decoder) span(c *columns, around *surround) error {
	if d.first == nil {
		d.first = c.row
		d.ownIDs = c.has[slotSpanID] || d.Map["span_id"] != ""
	}
	if c.isRecorded() {
		return d.recorded(c, around)
	}
	if c.has[slotMessages] {
		c.extra = append(c.extra, c.fields[slotMessages])
	}
	span, err := d.fields(c)
	if err != nil {
		return err
	}
	if text := c.value(slotKind).Text(); text != "" {
		span.Kind = trace.KindOf(text)
		if span.Kind == "" {
			return fmt.Errorf("kind: %s is not one of %s; --map kind= keeps the column as an attribute", c.value(slotKind).Quoted(), strings.Join(trace.Kinds, ", "))
		}
	}
	if text := c.value(slotStatus).Text(); text != "" {
		span.Status = statusOf(c.value(slotStatus))
		if span.Status == "" {
			return fmt.Errorf("status: %s is neither ok nor error; --map status= keeps the column as an attribute", c.value(slotStatus).Quoted())
		}
	}
	attributes, err := c.attributes()
	if err != nil {
		return err
	}
	return d.finish(span, attributes)
}

// attributes are the row's own, and its columns that are no field.
func (c *columns) attributes() (rawjson.Value, error) {
	own := c.value(slotAttributes).Document()
	if text := strings.TrimSpace(c.value(slotAttributes).Text()); text != "" && text != "null" && !own.IsObject() {
		return "", fmt.Errorf("attributes: %s is not a JSON object", c.value(slotAttributes).Quoted())
	}
	if len(c.extra) == 0 {
		return own, nil
	}
	all := own.Object()
	for _, field := range c.extra {
		name := field.Name
		value := field.Value.Raw()
		if field.Value.IsCell() {
			name = rows.Normalize(name)
			value = cmp.Or(field.Value.Document(), value)
		}
		all.Add(strings.TrimPrefix(name, trace.AttributePrefix), value)
	}
	if len(all.Members) == 0 {
		return own, nil
	}
	return all.Value(), nil
}

// spanValues holds a span and what its pointers point to, in one allocation.
type spanValues struct {
	trace.Span
	texts   [5]string
	numbers [3]int64
	latency float64
}

// fields reads the ids, times, texts and numbers.
func (d *decoder) fields(c *columns) (*trace.Span, error) {
	s := new(spanValues)
	for slot, field := range [...]*string{
		slotTraceID: &s.TraceID, slotSpanID: &s.SpanID, slotParentID: &s.ParentSpanID, slotConversationID: &s.ConversationID,
		slotAgent: &s.Agent, slotName: &s.Name, slotWorkflow: &s.Workflow, slotTask: &s.Task, slotModel: &s.Model,
	} {
		if field == nil || c.value(slot).IsNull() {
			continue
		}
		*field = strings.TrimSpace(c.value(slot).Text())
		if slot <= slotConversationID && strings.Contains(*field, "E+") && rounded().MatchString(*field) {
			return nil, fmt.Errorf("%s: %s was rounded by a spreadsheet; export the file again, with the column as text", c.fields[slot].Name, *field)
		}
	}
	for i, field := range [...]**string{&s.Input, &s.Output, &s.SystemPrompt, &s.Context, &s.Expected} {
		if value := c.value(slotInput + i); !value.IsNull() {
			s.texts[i], *field = value.Text(), &s.texts[i]
		}
	}
	if documents := c.value(slotContext).Raw(); documents.IsArray() && documents.At("0").IsString() {
		var texts []string
		for document := range documents.Elements() {
			texts = append(texts, document.Text())
		}
		*s.Context = strings.Join(texts, "\n\n")
	}
	for i, field := range [...]**int64{&s.PromptTokens, &s.CompletionTokens, &s.TotalTokens} {
		if column := c.fields[[...]int{slotPromptTokens, slotCompletionTokens, slotTotalTokens}[i]]; !isBlank(column.Value) {
			count, err := column.Value.Integer()
			if err == nil && (count < 0 || count >= trace.MaxTokens) {
				err = fmt.Errorf("%d is not a count of tokens", count)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", column.Name, err)
			}
			s.numbers[i], *field = count, &s.numbers[i]
		}
	}
	var err error
	if column := c.fields[slotLatency]; !isBlank(column.Value) {
		s.latency, err = column.Value.Number()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", column.Name, err)
		}
		s.LatencyMS = &s.latency
	}
	s.StartTime, err = readTime(c.fields[slotStart])
	if err != nil {
		return nil, err
	}
	s.EndTime, err = readTime(c.fields[slotEnd])
	if err != nil {
		return nil, err
	}
	if s.StartTime.IsZero() {
		s.StartTime = d.At
	}
	if c.has[slotMessages] && !c.isSpan() {
		return &s.Span, nil // a chat log has many spans, and its messages may have times
	}
	if s.SpanID == "" && !d.ownIDs {
		s.SpanID = d.madeID(c.row.JSON())
	}
	switch {
	case s.SpanID == "":
		return nil, errors.New("span_id is missing")
	case s.StartTime.IsZero():
		return nil, d.missingTime(c)
	}
	return &s.Span, nil
}

var rounded = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d+$`) })

// madeID is the same each time that a file is loaded, and tells apart rows that are alike.
func (d *decoder) madeID(content string) string {
	sum := xxhash.Sum64String(content)
	d.repeats[sum]++
	return fmt.Sprintf("%016x", sum+uint64(d.repeats[sum]-1))
}

// isBlank tells whether a column that cannot hold text has no value, however that is spelled.
func isBlank(value rows.Value) bool {
	switch strings.TrimSpace(value.Text()) {
	case "", "null", "NULL", "None", "NaN", "nan", "inf", "-inf", "Infinity", "-Infinity", "NaT", "NA", "N/A", "n/a", `\N`:
		return true
	}
	return false
}

func readTime(field rows.Field) (time.Time, error) {
	text := field.Value.Text()
	if isBlank(field.Value) || text == "0" || strings.HasPrefix(text, "0001-01-01") {
		return time.Time{}, nil
	}
	if strings.HasSuffix(field.Name, "ano") { // …UnixNano, whose unit need not be guessed
		if nanoseconds, err := strconv.ParseInt(text, 10, 64); err == nil {
			return time.Unix(0, nanoseconds).UTC(), nil
		}
	}
	instant, err := field.Value.Time()
	switch {
	case errors.Is(err, rows.ErrDateOrder):
		return instant, fmt.Errorf("%s: %w, or pass --dates dmy or --dates mdy", field.Name, err)
	case errors.Is(err, rows.ErrYearOrder):
		return instant, fmt.Errorf("%s: %w, or pass --dates ymd, dmy or mdy", field.Name, err)
	case err != nil:
		return instant, fmt.Errorf("%s: %w", field.Name, err)
	case instant.Year() < 1970 || instant.Year() > 2261:
		return instant, fmt.Errorf("%s: %s is not between the years 1970 and 2261", field.Name, field.Value.Quoted())
	}
	return instant, nil
}

// statusOf is trace.StatusOf, also for a status that is an object.
func statusOf(value rows.Value) string {
	object := value.Document()
	if !object.IsObject() {
		return trace.StatusOf(value.Text())
	}
	for _, key := range trace.StatusCodeKeys {
		if code := object.At(key); code != "" {
			return trace.StatusOf(code.Text())
		}
	}
	return trace.StatusOK
}
