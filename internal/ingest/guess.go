package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// likelyNames are what people call each field, the likeliest first.
var likelyNames = map[string][]string{
	"parent_span_id":    {"parent_id"},
	"name":              {"span_name"},
	"attributes":        {"span_attributes", "metadata"},
	"span_id":           {"id", "uuid", "request_id", "call_id", "message_id", "event_id", "log_id"},
	"conversation_id":   {"session_id", "thread_id", "chat_id", "conversation", "session"},
	"start_time":        {"start_time_unix_nano", "start_timestamp", "started_at", "start", "timestamp", "created_at", "ts", "time", "datetime", "event_time", "created", "logged_at", "date"},
	"end_time":          {"end_time_unix_nano", "end_timestamp", "ended_at", "finished_at", "completed_at", "end"},
	"model":             {"model_name", "model_id", "llm"},
	"input":             {"prompt", "question", "query", "user_message", "user_input", "input_text", "prompt_text", "request", "instruction"},
	"output":            {"response", "answer", "completion", "reply", "assistant_message", "output_text", "response_text", "generation", "prediction", "result"},
	"system_prompt":     {"system", "system_message", "instructions"},
	"context":           {"contexts", "documents", "retrieved_context", "retrieved_contexts"},
	"expected":          {"expected_output", "ground_truth", "reference", "expected_answer"},
	"prompt_tokens":     {"input_tokens", "tokens_in"},
	"completion_tokens": {"output_tokens", "tokens_out"},
}

// tooCommon are keys that say little of a span when they lie within some object.
var tooCommon = []string{"id", "name", "kind", "task", "agent", "context", "system", "result", "request", "start", "end"}

func isBeside(path, other string) bool {
	return path[:strings.LastIndexByte(path, '.')+1] == other[:strings.LastIndexByte(other, '.')+1]
}

// GuessMapping finds, among the names of columns or paths, the fields that no column is named for.
func GuessMapping(names []string) Mapping {
	guess := Mapping{}
	find := func(word string, last bool) int {
		return slices.IndexFunc(names, func(name string) bool {
			if last {
				name = name[strings.LastIndexByte(name, '.')+1:]
			}
			return squeeze(name) == squeeze(word)
		})
	}
	for _, field := range trace.StoredFields {
		if find(field, false) >= 0 {
			continue
		}
		for _, last := range []bool{false, true} {
			for _, word := range append([]string{field}, likelyNames[field]...) {
				if i := find(word, last); i >= 0 && guess[field] == "" && (!last || !slices.Contains(tooCommon, word) || word == "name" && isBeside(names[i], guess["span_id"])) {
					guess[field] = names[i]
				}
			}
		}
	}
	return guess
}

func listKeys(keys []string) string {
	const most, longest = 40, 60
	shown := make([]string, min(len(keys), most))
	for i := range shown {
		shown[i] = prose.Clip(keys[i], longest)
	}
	if len(keys) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}

func (d *decoder) unrecognised(row *rows.Row) error {
	for _, field := range MappableFields {
		if d.Map[field] != "" {
			return d.unknownColumn(field, row)
		}
	}
	d.first = row
	guess, needsTime := d.guess()
	advice := guess.String()
	if guess["messages"] == "" && guess["output"] == "" && !d.columns(row).has[slotOutput] {
		advice += " --map output=KEY"
	}
	if needsTime {
		advice += " --at TIME"
	}
	return fmt.Errorf("not a known trace format, and there is no span_id; the keys are %s. Try %s", listKeys(row.Names()), strings.TrimSpace(advice))
}

// guess is a mapping for the first row, and whether that leaves it with no time.
func (d *decoder) guess() (guess Mapping, needsTime bool) {
	names := d.first.Names()
	c := d.columns(d.first)
	for _, field := range d.first.Fields {
		for path := range Paths(field.Name, field.Value.Document()) {
			names = append(names, path)
		}
	}
	guess = GuessMapping(names)
	for _, field := range d.first.Fields {
		if _, isChat := trace.ParseMessage(field.Value.Document().At("0")); isChat && !c.isSpan() {
			maps.DeleteFunc(guess, func(field, _ string) bool { return field != "start_time" && field != "conversation_id" })
			guess["messages"] = field.Name
			break
		}
	}
	maps.DeleteFunc(guess, func(field, _ string) bool { return field != "messages" && c.has[slices.Index(MappableFields, field)] })
	if len(guess) == 0 && !c.has[slotSpanID] && c.has[slotOutput] {
		guess["output"] = c.fields[slotOutput].Name // any mapping has ids made
	}
	return guess, guess["start_time"] == "" && !c.has[slotStart] && d.At.IsZero()
}

var errSeenEnough = errors.New("seen enough")

// Inspect guesses the mapping that a local file needs, if any, and whether it needs Options.At.
func Inspect(ctx context.Context, path string, options Options) (guess Mapping, needsTime bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	understood := false
	d := newDecoder(options, func(span *trace.Span) error {
		understood = span.Recorded || span.Input != nil || span.Output != nil
		return errSeenEnough
	})
	_ = d.file(ctx, file)
	if understood || d.first == nil { // loading it reports any error
		return nil, false
	}
	return d.guess()
}

// Paths lists what an object holds, two levels deep, under dotted names.
func Paths(name string, object rawjson.Value) iter.Seq2[string, rawjson.Value] {
	const most = 200
	return func(yield func(string, rawjson.Value) bool) {
		outer := object.Object().Members
		for _, member := range outer[:min(most, len(outer))] {
			if !yield(name+"."+member.Key, member.Value) {
				return
			}
			inner := member.Value.Object().Members
			for _, below := range inner[:min(most, len(inner))] {
				if !yield(name+"."+member.Key+"."+below.Key, below.Value) {
					return
				}
			}
		}
	}
}

func (d *decoder) unknownColumn(field string, row *rows.Row) error {
	return fmt.Errorf("--map %s=%s: there is no such column; %s", field, d.Map[field], monitors.Suggest(d.Map[field], strings.Split(listKeys(row.Names()), ", ")))
}

func (d *decoder) missingTime(c *columns) error {
	switch {
	case c.has[slotStart] || d.spans > 0:
		return fmt.Errorf("%s is missing", cmp.Or(c.fields[slotStart].Name, "start_time"))
	case d.Map["start_time"] != "":
		return d.unknownColumn("start_time", c.row)
	}
	column := cmp.Or(GuessMapping(c.row.Names())["start_time"], "KEY")
	return fmt.Errorf("there is no start_time; the keys are %s. Try %s, or --at TIME if the rows have no times", listKeys(c.row.Names()), Mapping{"start_time": column})
}
