package compile

import (
	"strings"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// formatColumns lists, for each format, where a table has a span's own parts: in
// a column, or after a dot in a JSON column. The first is assumed until Bind.
var formatColumns = map[string]map[string][]string{
	monitors.FormatOTel: {
		"trace_id":       {"trace_id", "traceid", "context.trace_id"},
		"span_id":        {"span_id", "spanid", "context.span_id"},
		"parent_span_id": {"parent_span_id", "parent_id", "parentspanid"},
		"name":           {"name", "span_name", "spanname"},
		"start_time":     {"start_time", "start_time_unix_nano", "starttimeunixnano", "start_timestamp", "timestamp"},
		"end_time":       {"end_time", "end_time_unix_nano", "endtimeunixnano", "end_timestamp"},
		"status":         {"status", "status_code", "statuscode"},
		"attributes":     {"attributes", "span_attributes", "spanattributes"},
		eventsPart:       {"", "events", "span_events"},
		resourcePart:     {"", "resource_attributes", "resourceattributes", "resource.attributes"},
	},
	monitors.FormatSnowflakeEvents: {
		"trace_id":       {"trace.trace_id"},
		"span_id":        {"trace.span_id"},
		"parent_span_id": {"record.parent_span_id"},
		"name":           {"record.name"},
		"start_time":     {"start_timestamp"},
		"end_time":       {"timestamp"},
		"status":         {"record.status"},
		"attributes":     {"record_attributes"},
		resourcePart:     {"resource_attributes"},
	},
}

// The parts of a recorded span that are no field.
const (
	eventsPart   = "span events"
	resourcePart = "resource attributes"
)

// recorded tells whether the conventions give the source's fields.
func (s *Source) recorded() bool { return !s.Agent.Loaded() && formatColumns[s.Agent.Format] != nil }

// recordedPart finds a part of a span where its format puts it, or a field in a column of its name.
func (s *Source) recordedPart(part string) (value, bool) {
	places, listed := formatColumns[s.Agent.Format][part]
	if !listed {
		// The conventions give the kind, since OpenTelemetry's own column of that name says only client or server.
		found, ok := s.column(part)
		return found, ok && s.columns != nil && part != "kind" && (part != "context" || found.Type == dialects.Text)
	}
	for _, place := range places {
		name, key, inside := strings.Cut(place, ".")
		found, ok := s.column(name)
		switch {
		case !ok:
		case inside && (part == "status" || part == resourcePart):
			return value{s.dialect.JSONAt(s.json(found), []string{key}), dialects.JSON}, true
		case inside:
			return value{s.dialect.JSONText(s.json(found), []string{key}), dialects.Text}, true
		case s.columns == nil && name == "":
			return value{}, false
		case s.columns == nil && part != resourcePart:
			return value{name, fieldType(part)}, true
		default:
			return found, true
		}
	}
	return value{}, false
}

// nanoseconds is the nearest count that 64 bits can hold.
func nanoseconds(instant time.Time) int64 { return int64(instant.Sub(time.Unix(0, 0))) }

// countsNanoseconds tells whether a time is a count, whose unit OpenTelemetry fixes.
func (s *Source) countsNanoseconds(field string) bool {
	found, _ := s.unguarded(field)
	return s.recorded() && (found.Type == dialects.Integer || strings.HasSuffix(strings.ToLower(found.SQL), `nano"`))
}
