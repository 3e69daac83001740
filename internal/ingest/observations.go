package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// Langfuse calls a span an observation. Its keys are in camelCase from the API
// and the web pages, and in snake_case from the Python SDK and blob exports.

type langfuseRow map[string]rows.Value

func langfuseRowOf(row *rows.Row) langfuseRow {
	values := langfuseRow{}
	for _, field := range row.Fields {
		if !field.Value.IsNull() && field.Value.Raw() != `""` {
			values[squeeze(field.Name)] = field.Value
		}
	}
	return values
}

func has(row *rows.Row, names ...string) bool {
	return slices.ContainsFunc(row.Fields, func(field rows.Field) bool { return slices.Contains(names, field.Name) })
}

func isObservation(row *rows.Row) bool {
	if !has(row, "type") || !has(row, "id") || !has(row, "traceId", "trace_id") || !has(row, "startTime", "start_time") {
		return false
	}
	kind := row.Get("type").Text()
	return kind == strings.ToUpper(kind) && (kind == "SPAN" || trace.KindOf(kind) != "")
}

func isLangfuseTrace(row *rows.Row) bool {
	return has(row, "observations") && has(row, "trace", "id") || has(row, "id") && has(row, "timestamp") && has(row, "bookmarked", "htmlPath", "html_path") ||
		has(row, "trace") && row.Get("trace").At("observations").Raw().IsArray()
}

func (d *decoder) langfuseTrace(row *rows.Row) error {
	whole := row
	if inner := row.Get("trace").Document(); inner.IsObject() {
		whole = row.Inner(inner)
	}
	var observations []*rows.Row
	roots := 0
	for element := range cmp.Or(row.Get("observations").Document(), whole.Get("observations").Document()).Elements() {
		if element.IsObject() {
			observations = append(observations, row.Inner(element))
			if cmp.Or(element.At("parentObservationId"), element.At("parent_observation_id")) == "" {
				roots++
			}
		}
	}
	of := langfuseRowOf(whole)
	if observations == nil { // a list of traces has their text, and no more
		of["traceid"], of["starttime"], of["tracename"], of["type"] = of["id"], of["timestamp"], of["name"], rows.ValueOf(`"CHAIN"`)
		return d.langfuseSpan(whole, of, nil)
	}
	if roots != 1 {
		delete(of, "input")
		delete(of, "output")
	}
	for _, observation := range observations {
		if err := d.observation(observation, of); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) observation(row *rows.Row, itsTrace langfuseRow) error {
	return d.langfuseSpan(row, langfuseRowOf(row), itsTrace)
}

// langfuseSpan writes an observation as the attributes that Langfuse's own SDK would send for it.
func (d *decoder) langfuseSpan(row *rows.Row, o, itsTrace langfuseRow) error {
	attributes := new(rawjson.Object)
	add := func(key string, values ...rows.Value) {
		value := cmp.Or(values...).Raw()
		if inner := value.Decoded(); inner.IsString() { // text is often JSON twice over
			value = inner
		}
		attributes.Add(key, value)
	}
	add("langfuse.observation.type", o["type"])
	add("langfuse.observation.input", o["input"])
	add("langfuse.observation.output", o["output"])
	if kind := o["type"].Text(); o["parentobservationid"].IsNull() && (kind == "SPAN" || kind == "CHAIN" || kind == "AGENT") {
		add("langfuse.observation.input", itsTrace["input"])
		add("langfuse.observation.output", itsTrace["output"])
	}
	add("langfuse.observation.model.name", o["model"], o["providedmodelname"])
	if usage := o["usagedetails"].Document(); usage != "{}" {
		attributes.Add("langfuse.observation.usage_details", usage)
	}
	if o["type"].Text() == "GENERATION" {
		attributes.Add("langfuse.observation.usage_details", o["usage"].Document())
	}
	add("langfuse.observation.prompt.name", o["promptname"])
	add("langfuse.observation.prompt.version", o["promptversion"])
	add("langfuse.observation.level", o["level"])
	add(statusMessageKey, o["statusmessage"])
	add("langfuse.trace.name", o["tracename"], itsTrace["name"])
	add("langfuse.session.id", o["sessionid"], itsTrace["sessionid"])
	add("user.id", o["userid"], itsTrace["userid"])
	for _, key := range []string{"environment", "release", "version", "tags"} {
		add(key, o[key], itsTrace[key])
	}
	addMetadata(attributes, o["metadata"].Document())
	addMetadata(attributes, itsTrace["metadata"].Document())

	c := &columns{row: row}
	for slot, name := range map[int]string{slotSpanID: "id", slotTraceID: "traceid", slotParentID: "parentobservationid", slotName: "name", slotStart: "starttime", slotEnd: "endtime"} {
		c.set(slot, o[name])
	}
	c.set(slotTraceID, cmp.Or(o["traceid"], itsTrace["id"]))
	d.ownIDs = true
	d.first = cmp.Or(d.first, row)
	d.mapRow(c)
	d.mapAttributes(c, attributes)
	span, err := d.fields(c)
	if err != nil {
		return err
	}
	span.Status = trace.StatusOK
	if o["level"].Text() == "ERROR" {
		span.Status = trace.StatusError
	}
	d.fill(span, attributes)
	return d.finish(span, attributes.Value())
}

// addMetadata leaves out the copies of the input and the output, which Langfuse may have cut short.
func addMetadata(attributes *rawjson.Object, metadata rawjson.Value) {
	for key, value := range metadata.Members() {
		if key == "attributes" || key == "resourceAttributes" {
			addMetadata(attributes, value.Decoded())
			continue
		}
		key = strings.TrimPrefix(strings.TrimPrefix(key, "attributes."), "resourceAttributes.")
		if !slices.ContainsFunc(copiedText, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			attributes.Add(key, value)
		}
	}
}

var copiedText = []string{
	"input.value", "output.value", "llm.input_messages", "llm.output_messages", "gen_ai.prompt", "gen_ai.completion", "gen_ai.input.", "gen_ai.output.",
	"ai.prompt", "ai.response.text", "ai.response.object", "ai.toolCall.args", "ai.toolCall.result", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result",
}
