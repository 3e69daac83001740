package align

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/runner/scoring"
)

const (
	// MostGenerated is the most cases that one command has a model write.
	MostGenerated   = 1000
	generatedColumn = "generated"
	casesPerCall    = 10
	examplesPerCall = 6
	// barrenCalls in a row that bring no new case end the attempt.
	barrenCalls = 3
)

const generateInstructions = `You write test cases for an AI agent. You are given real cases; write new ones like them.
Keep to their subject, language, tone and difficulty, and vary the details, the wording and what could go wrong. Repeat none of them, and invent any names or numbers.
"input" is what the user says. If the cases have "context", write material for the agent to answer from. If they have "expected", write the right answer.
` + judge.FenceRule

// Generate adds to a dataset n cases that a model writes after its rows, marked as generated.
// With an error, the dataset keeps those that were written.
func (a *Aligner) Generate(ctx context.Context, d *Dataset, n int, model string) error {
	examples := slices.DeleteFunc(slices.Clone(d.Rows), func(row map[string]string) bool { return row["input"] == "" })
	if len(examples) == 0 {
		return errors.New("no chosen unit has an input, so there is nothing to write more cases like")
	}
	fields := slices.DeleteFunc([]string{"input", "context", "expected"}, func(name string) bool {
		return !slices.ContainsFunc(examples, func(row map[string]string) bool { return row[name] != "" })
	})
	var keys []judge.Property
	for _, name := range fields {
		keys = append(keys, judge.Key(name, judge.Text()))
	}
	schema := judge.Object(judge.Key("cases", judge.List(judge.Object(keys...))))
	seen := map[string]bool{"": true}
	d.Columns = append(d.Columns, generatedColumn)
	for _, row := range d.Rows {
		row[generatedColumn], seen[gist(row["input"])] = "false", true
	}
	given := len(d.Rows)
	for call, barren := 0, 0; len(d.Rows) < given+n; call++ {
		barren++
		if barren > barrenCalls {
			return fmt.Errorf("the model wrote %d of the %d cases, and then only repeated itself", len(d.Rows)-given, n)
		}
		reply, err := ask[struct {
			Cases []map[string]string `json:"cases"`
		}](ctx, a, scoring.Question{
			Purpose: "generate", Model: model, Instructions: generateInstructions, Schema: schema, MaxTokens: 8000, Temperature: 1,
			Prompt: generatePrompt(examples, d.Rows[given:], fields, call, min(casesPerCall, given+n-len(d.Rows))),
		})
		if err != nil {
			return fmt.Errorf("generate cases: %w", err)
		}
		for _, written := range reply.Cases {
			if key := gist(written["input"]); !seen[key] && len(d.Rows) < given+n {
				row := map[string]string{"unit_id": "generated-" + judge.Hash(key)[:12], generatedColumn: "true"}
				for _, name := range fields {
					if written[name] != "" {
						row[name] = written[name]
					}
				}
				d.Rows = append(d.Rows, row)
				seen[key] = true
				barren = 0
			}
		}
		if a.Progress != nil {
			a.Progress(len(d.Rows)-given, n)
		}
	}
	return nil
}

func gist(input string) string { return strings.ToLower(prose.OneLine(input)) }

// generatePrompt shows other examples at each call, and the latest inputs written, to steer away from them.
func generatePrompt(examples, written []map[string]string, fields []string, call, count int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Write %d new cases. This is batch %d.\n", count, call+1)
	for i := range min(examplesPerCall, len(examples)) {
		fmt.Fprintf(&text, "\n# Real case %d\n", i+1)
		for _, name := range fields {
			if value := examples[(call*examplesPerCall+i)%len(examples)][name]; value != "" {
				fmt.Fprintln(&text, judge.Fence(name, judge.Shorten(value, shownBytes/len(fields))))
			}
		}
	}
	for _, row := range written[max(0, len(written)-2*casesPerCall):] {
		fmt.Fprintln(&text, judge.Fence("already_written", judge.Shorten(row["input"], 200)))
	}
	return text.String()
}
