package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/spreadsheet"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// mostCases is the most cases in one file.
const mostCases = 100_000

var (
	// otherNames are what other tools call a case's columns.
	otherNames = map[string]string{"user_input": "input", "ground_truth": "expected", "unit_id": "id"}
	// askedFields say what a case is; an agent's reply cannot change them.
	askedFields = []string{"id", "input", "expected"}
	// answerFields tell of one answer, so a recorded case's are dropped when the agent runs.
	answerFields = slices.Concat([]string{"output", "status", "latency_ms", "prompt_tokens", "completion_tokens", "total_tokens"}, trace.TranscriptFields)
	caseFields   = slices.Concat(askedFields, answerFields, []string{"context", "system_prompt", "model", "name", "workflow", "task"})
)

// Case is one thing to ask the agent, and its answer once there is one.
type Case struct {
	ID string
	// digest is a hash of the input and the expected answer.
	digest     string
	fields     map[string]rawjson.Value
	attributes map[string]rawjson.Value // every other column
}

// ReadCases reads a file of cases. If answered, each must hold its own output.
func ReadCases(ctx context.Context, path string, answered bool) ([]Case, error) {
	var cases []Case
	problems := spreadsheet.Problems{File: path}
	places := map[string]string{}
	for row, err := range rows.ReadFile(ctx, path, rows.Options{Columns: slices.AppendSeq(slices.Clone(caseFields), maps.Keys(otherNames))}) {
		if err != nil {
			return nil, problems.Unreadable(err)
		}
		c, err := readCase(row, answered)
		switch first, repeated := places[c.ID]; {
		case err != nil:
			problems.Add(row.Place(), err)
		case repeated && c.fields["id"] == "":
			problems.Add(row.Place(), fmt.Errorf("is a duplicate of the case at %s; remove one, or give each its own id", first))
		case repeated:
			problems.Add(row.Place(), fmt.Errorf("has the duplicate id %q, as does %s", c.ID, first))
		case len(cases) == mostCases:
			return nil, problems.Unreadable(fmt.Errorf("has more than the limit of %d cases", mostCases))
		default:
			places[c.ID] = row.Place()
			cases = append(cases, c)
		}
	}
	if len(cases) == 0 && problems.Err() == nil {
		return nil, problems.Unreadable(errors.New("has no cases"))
	}
	return cases, problems.Err()
}

func readCase(row *rows.Row, answered bool) (Case, error) {
	c := Case{fields: map[string]rawjson.Value{}, attributes: map[string]rawjson.Value{}}
	if err := c.take(row, nil); err != nil {
		return c, err
	}
	if !answered {
		maps.DeleteFunc(c.fields, func(name string, _ rawjson.Value) bool { return slices.Contains(answerFields, name) })
	}
	switch {
	case !answered && c.fields["input"] == "":
		return c, fmt.Errorf("has no input (or user_input); its columns are %s", strings.Join(row.Names(), ", "))
	case answered && c.fields["output"] == "" && c.fields["conversation"] == "":
		return c, errors.New("has no output; give --exec or --url to run the agent")
	}
	c.digest = c.hash("input", "expected")
	c.ID = cmp.Or(strings.TrimSpace(c.fields["id"].Text()), "case-"+c.hash("input", "expected", "context"))
	return c, nil
}

// take copies a row's columns into the case, but for the fixed ones.
func (c *Case) take(row *rows.Row, fixed []string) error {
	for _, column := range row.Fields {
		name := rows.Normalize(column.Name)
		value := column.Value.Raw()
		if column.Value.IsNull() {
			continue
		} else if column.Value.IsCell() {
			value = rawjson.Quote(spreadsheet.TextOf(column.Value))
		}
		if usual, other := otherNames[name]; other && row.Get(usual).IsNull() {
			name = usual
		}
		switch {
		case slices.Contains(fixed, name):
		case name == "attributes":
			if !column.Value.Document().IsObject() {
				return fmt.Errorf("attributes: %s is not a JSON object", column.Value.Quoted())
			}
			maps.Insert(c.attributes, column.Value.Document().Members())
		case !slices.Contains(caseFields, name):
			c.attributes[strings.TrimPrefix(name, trace.AttributePrefix)] = value
			c.attributes[strings.TrimPrefix(column.Name, trace.AttributePrefix)] = value
		case monitors.IsNumberField(name):
			number, err := column.Value.Number()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			c.fields[name] = rawjson.Value(fmt.Sprint(number))
		default:
			c.fields[name] = value
		}
	}
	return nil
}

// hash ignores line ends, how accents are composed and the space around a text, which saving a file may change.
func (c *Case) hash(fields ...string) string {
	sum := sha256.New()
	for _, name := range fields {
		fmt.Fprintf(sum, "%q", strings.TrimSpace(strings.ReplaceAll(norm.NFC.String(c.fields[name].Text()), "\r\n", "\n")))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// request is the case as the agent gets it: one JSON object, on one line.
func (c *Case) request() []byte {
	var object rawjson.Object
	object.Add("id", rawjson.Quote(c.ID))
	object.AddAll(objectOf(c.fields))
	object.AddAll(objectOf(c.attributes))
	return []byte(strings.NewReplacer("\n", "", "\r", "").Replace(string(object.Value())) + "\n")
}

func objectOf(members map[string]rawjson.Value) rawjson.Value {
	var object rawjson.Object
	for _, key := range slices.Sorted(maps.Keys(members)) {
		object.Add(key, members[key])
	}
	return object.Value()
}

// takeReply reads an object with an "output" key as fields, and any other reply as the output itself.
func (c *Case) takeReply(reply []byte, took time.Duration) error {
	text := strings.TrimRight(string(reply), "\r\n")
	c.fields["latency_ms"] = rawjson.Value(fmt.Sprint(float64(took.Microseconds()) / 1000))
	document := rawjson.Parse(strings.TrimSpace(text))
	if document.IsObject() {
		if output, found := rows.FromJSON(document).Lookup("output"); found && output.IsNull() {
			return errors.New("the reply's output is null")
		} else if found {
			return c.take(rows.FromJSON(document), askedFields)
		}
	}
	c.fields["output"] = rawjson.Quote(strings.ToValidUTF8(text, "\uFFFD"))
	if document.IsString() {
		c.fields["output"] = document
	}
	return nil
}

// span is the case as a unit of any scope: one call to a model, alone in its trace and conversation.
func (c *Case) span(agent, id string, start time.Time) *trace.Span {
	text := func(name string) *string {
		if c.fields[name] == "" {
			return nil
		}
		return new(c.fields[name].Text())
	}
	number := func(name string) *float64 {
		if value, err := rows.ValueOf(c.fields[name]).Number(); err == nil {
			return &value
		}
		return nil
	}
	count := func(name string) *int64 {
		if value := number(name); value != nil {
			return new(int64(*value))
		}
		return nil
	}
	span := &trace.Span{
		TraceID: id, SpanID: id, ConversationID: id, Agent: agent, Kind: trace.KindLLM, StartTime: start,
		Name: c.fields["name"].Text(), Model: c.fields["model"].Text(), Status: cmp.Or(strings.ToLower(c.fields["status"].Text()), trace.StatusOK),
		Workflow: cmp.Or(c.fields["workflow"].Text(), "case"), Task: cmp.Or(c.fields["task"].Text(), "case"),
		Input: text("input"), Output: text("output"), SystemPrompt: text("system_prompt"), Context: text("context"), Expected: text("expected"),
		PromptTokens: count("prompt_tokens"), CompletionTokens: count("completion_tokens"), TotalTokens: count("total_tokens"),
		LatencyMS: number("latency_ms"), Attributes: string(objectOf(c.attributes).Storable()),
	}
	if span.LatencyMS != nil {
		span.EndTime = start.Add(time.Duration(*span.LatencyMS * float64(time.Millisecond)))
	}
	return span
}
