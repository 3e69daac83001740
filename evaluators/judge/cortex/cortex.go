// Package cortex asks Snowflake's own models, so that trace text goes to no outside service.
package cortex

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

type provider struct{ model string }

// Open connects to nothing: each call is given the warehouse.
func Open(model *monitors.Model) (judge.Provider, error) { return provider{model.Model}, nil }

func (p provider) Name() string { return p.model + " in Snowflake Cortex" }

// CallAll sends one statement for each distinct schema and set of parameters.
func (p provider) CallAll(ctx context.Context, w judge.Warehouse, requests []*judge.Request) ([]judge.Result, error) {
	if w == nil || w.Name() != "snowflake" {
		return nil, &judge.Failure{Fault: judge.Fatal, Message: `provider = "cortex" runs only on a Snowflake warehouse or source; give other environments their own model under [env.NAME.models]`}
	}
	var statements []string
	positions := map[string][]int{}
	for i, request := range requests {
		statement := p.statement(w, request)
		if positions[statement] == nil {
			statements = append(statements, statement)
		}
		positions[statement] = append(positions[statement], i)
	}
	results := make([]judge.Result, len(requests))
	for sent, statement := range statements {
		prompts := make([]string, len(positions[statement]))
		for i, position := range positions[statement] {
			prompts[i] = requests[position].Text()
		}
		answers, err := ask(ctx, w.DB(), statement, prompts)
		if err != nil && sent == 0 {
			return nil, statementFailure(err)
		}
		for i, position := range positions[statement] {
			if err != nil { // the earlier statements' replies are paid for, and must be kept
				results[position].Err = statementFailure(err)
			} else {
				results[position] = readAnswer(answers[i], requests[position])
			}
		}
	}
	return results, nil
}

// The prompts are bound, which keeps them out of the statement's text in the query history.
const complete = `select index, ai_complete(
  model => %s,
  prompt => cast(value as varchar),
  model_parameters => {'temperature': %v, 'max_tokens': %d},%s
  show_details => true,
  return_error_details => true
) as answer
from table(flatten(input => parse_json(?)))`

// mostTokens is the longest reply that every model of Cortex allows.
const mostTokens = 8192

func maxTokens(request *judge.Request) int {
	if request.MaxTokens <= 0 {
		return mostTokens
	}
	return min(request.MaxTokens, mostTokens)
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

func (p provider) statement(w judge.Warehouse, request *judge.Request) string {
	format := ""
	if request.Schema != nil {
		// An object constant is JSON with SQL's strings.
		schema := jsonString().ReplaceAllStringFunc(string(request.Schema.WithoutBounds()), func(quoted string) string {
			var text string
			_ = json.Unmarshal([]byte(quoted), &text) // it was just encoded
			return w.String(text)
		})
		format = "\n  response_format => {'type': 'json', 'schema': " + schema + "},"
	}
	return fmt.Sprintf(complete, w.String(p.model), min(request.Temperature, 1), maxTokens(request), format)
}

// ask returns AI_COMPLETE's value for each prompt, or "" where it had none.
func ask(ctx context.Context, db *sqlx.DB, statement string, prompts []string) ([]string, error) {
	bound, _ := json.Marshal(prompts)
	var rows []struct {
		Index  int     `db:"index"`
		Answer *string `db:"answer"`
	}
	if err := db.SelectContext(ctx, &rows, statement, string(bound)); err != nil {
		return nil, err
	}
	answers := make([]string, len(prompts))
	for _, row := range rows {
		if row.Answer != nil {
			answers[row.Index] = *row.Answer
		}
	}
	return answers, nil
}
