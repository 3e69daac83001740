package ingest

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// structural are the keys of exported spans that are read for what they mean, or say nothing of the agent.
var structural = []string{
	"events", "spanevents", "logs", "tags", "resource", "resourceattributes", "process", "processid", "references", "duration", "timestamp",
	"record", "recordtype", "trace", "eventid", "links", "flags", "tracestate", "warnings", "scope", "instrumentationscope", "instrumentationlibrary",
	"droppedattributescount", "droppedeventscount", "droppedlinkscount",
}

// isRecorded tells a span as an instrumentation exported it from a row with a span's own columns.
func (c *columns) isRecorded() bool {
	if c.ownText || slices.Contains(trace.Kinds, strings.ToLower(c.value(slotKind).Text())) {
		return false
	}
	return c.has[slotAttributes] || strings.HasSuffix(c.fields[slotStart].Name, "ano") || c.fields[slotName].Name == "operationName" ||
		slices.ContainsFunc(c.extra, func(field rows.Field) bool {
			return field.Name == "events" || field.Name == "record" || strings.HasPrefix(field.Name, trace.AttributePrefix)
		})
}

// recorded reads a span of OTLP, Jaeger, the Python SDK, MLflow, TruLens or a flat list.
func (d *decoder) recorded(c *columns, around *surround) error {
	if kind := c.other("recordtype").Text(); kind != "" && !strings.HasSuffix(kind, "SPAN") {
		d.notSpans = "logs or metrics"
		return nil // an event table has them too
	}
	record := c.other("record").Document()
	if record != "" {
		c.set(slotName, rows.ValueOf(record.At("name")))
		c.set(slotStatus, rows.ValueOf(record.At("status")))
		c.set(slotEnd, c.other("timestamp"))
		c.fields[slotParentID].Value = rows.ValueOf(cmp.Or(c.value(slotParentID).Raw(), record.At("parent_span_id")))
	} else if !c.has[slotStart] {
		c.fields[slotStart] = rows.Field{Name: "timestamp", Value: c.other("timestamp")}
	}
	attributes, err := c.recordedAttributes(cmp.Or(around, new(surround)))
	if err != nil {
		return fmt.Errorf("span %s: %w", c.value(slotSpanID).Text(), err)
	}
	d.mapAttributes(c, attributes)
	span, err := d.fields(c)
	if err != nil {
		return err
	}
	for reference := range c.other("references").Raw().Elements() {
		if span.ParentSpanID == "" && reference.At("traceID").Text() == span.TraceID {
			span.ParentSpanID = reference.At("spanID").Text()
		}
	}
	if microseconds, err := c.other("duration").Integer(); err == nil && c.fields[slotName].Name == "operationName" {
		span.EndTime = span.StartTime.Add(time.Duration(microseconds) * time.Microsecond)
	}
	span.TraceID = plainID(span.TraceID)
	span.SpanID = plainID(span.SpanID)
	span.ParentSpanID = plainID(span.ParentSpanID)
	span.Status = cmp.Or(statusOf(c.value(slotStatus)), trace.StatusOK)
	if attributes.Get("error").Text() == "true" || attributes.Get("otel.status_code").Text() == "ERROR" {
		span.Status = trace.StatusError
	}
	span.Kind = trace.KindOf(c.value(slotKind).Text())
	if err := d.logged.join(span.TraceID, span.SpanID, attributes); err != nil {
		return err
	}
	d.fill(span, attributes)
	return d.finish(span, attributes.Value())
}

// recordedAttributes are a span's own, its events, and those of its resource that it does not have itself.
func (c *columns) recordedAttributes(around *surround) (*rawjson.Object, error) {
	all := new(rawjson.Object)
	own := c.value(slotAttributes)
	if own.IsNull() {
		own = c.other("tags")
	} else if own.Document() == "" && !isBlank(own) {
		return nil, fmt.Errorf("attributes: %s is not a JSON object", own.Quoted())
	}
	if err := addAttributes(all, own.Document(), 0); err != nil {
		return nil, err
	}
	if all.Get("mlflow.traceRequestId") != "" { // MLflow writes each value as JSON within a string
		for i, member := range all.Members {
			all.Members[i].Value = member.Value.Decoded()
		}
	}
	all.Add("mlflow.trace.session", around.session)
	status := c.value(slotStatus).Document()
	if message := cmp.Or(status.At("message"), status.At("description")); message != `""` {
		all.Add(statusMessageKey, message)
	}
	var resources []rawjson.Value
	for _, field := range c.extra {
		switch name := squeeze(field.Name); {
		case name == "events" || name == "spanevents" || name == "logs":
			events, err := readEvents(field.Value.Document())
			if err != nil {
				return nil, err
			}
			all.Add(trace.EventsKey, events)
		case name == "resource" || name == "resourceattributes":
			resources = append(resources, cmp.Or(field.Value.Document().At("attributes"), field.Value.Document()))
		case name == "process" || name == "processid":
			process := cmp.Or(field.Value.Document(), around.processes.At(field.Value.Text()))
			all.Add("service.name", process.At("serviceName"))
			resources = append(resources, process.At("tags"))
		case name == "spankind" && trace.KindOf(field.Value.Text()) != "": // as Phoenix exports it
			all.Add("openinference.span.kind", field.Value.Raw())
		case !slices.Contains(structural, name):
			all.Add(strings.TrimPrefix(field.Name, trace.AttributePrefix), field.Value.Raw())
		}
	}
	for _, resource := range resources {
		if err := addAttributes(all, resource, 0); err != nil {
			return nil, err
		}
	}
	for _, member := range cmp.Or(around.resource, new(rawjson.Object)).Members {
		all.Add(member.Key, member.Value)
	}
	return all, nil
}

const statusMessageKey = "otel.status_description"

// addAttributes reads an object, or a list of keys and values as OTLP and Jaeger write them.
func addAttributes(to *rawjson.Object, attributes rawjson.Value, depth int) error {
	to.AddAll(attributes)
	for pair := range attributes.Elements() {
		var key, value rawjson.Value
		for name, member := range pair.Members() {
			switch name {
			case "key":
				key = member
			case "value":
				value = member
			}
		}
		value, err := anyValue(value, depth+1)
		if err != nil {
			return err
		}
		to.Add(key.Text(), value)
	}
	return nil
}

// anyValue takes OTLP's wrapping off a value.
func anyValue(wrapped rawjson.Value, depth int) (rawjson.Value, error) {
	if depth > MaxDepth {
		return "", errTooDeep
	}
	for kind, value := range wrapped.Members() {
		switch kind {
		case "intValue", "int_value", "doubleValue", "double_value":
			return value.Decoded(), nil
		case "arrayValue", "array_value":
			var values []rawjson.Value
			for element := range value.At("values").Elements() {
				element, err := anyValue(element, depth+1)
				if err != nil {
					return "", err
				}
				values = append(values, element)
			}
			return rawjson.Array(values), nil
		case "kvlistValue", "kvlist_value":
			var object rawjson.Object
			err := addAttributes(&object, value.At("values"), depth)
			return object.Value(), err
		}
		return value, nil
	}
	if wrapped.IsObject() {
		return "", nil
	}
	return wrapped, nil
}

func readEvents(list rawjson.Value) (rawjson.Value, error) {
	var events []rawjson.Value
	for event := range list.Elements() {
		attributes := new(rawjson.Object)
		if err := addAttributes(attributes, cmp.Or(event.At("attributes"), event.At("fields")), 0); err != nil {
			return "", err
		}
		events = append(events, eventOf(cmp.Or(event.At("name"), event.At("event_name"), attributes.Get("event")), attributes))
	}
	if events == nil {
		return "", nil
	}
	return rawjson.Array(events), nil
}

func eventOf(name rawjson.Value, attributes *rawjson.Object) rawjson.Value {
	var event rawjson.Object
	event.Add("name", name)
	event.Add("attributes", attributes.Value())
	return event.Value()
}

// plainID writes an OpenTelemetry id in lower-case hex, however it was exported. Any other id stays as it is.
func plainID(id string) string {
	if (len(id) == 12 || len(id) == 24) && strings.HasSuffix(id, "=") {
		if raw, err := base64.StdEncoding.DecodeString(id); err == nil {
			id = hex.EncodeToString(raw)
		}
	}
	digits := strings.TrimPrefix(id, "0x")
	if len(digits) != 16 && len(digits) != 32 || strings.Trim(digits, "0123456789abcdefABCDEF") != "" {
		return id
	}
	if strings.Trim(digits, "0") == "" {
		return "" // which is how some write that there is no parent
	}
	return strings.ToLower(digits)
}
