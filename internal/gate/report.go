package gate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/prose"
)

// mostListed is how many cases a report for people lists of one kind.
const mostListed = 20

// Table is a titled part of a report for people.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

// Headline is the decision in a few words.
func (r *Report) Headline() string {
	word := map[string]string{Passed: "passed", Blocked: "BLOCKED", Broken: "could not run"}[r.Status]
	return fmt.Sprintf("Gate %s: %s, on %s", word, r.Monitor, prose.Count(r.Cases, "case"))
}

// Grounds lists why the gate did not pass.
func (r *Report) Grounds() []string {
	if r.Status == Broken {
		return strings.Split(r.Error, "\n")
	}
	var grounds []string
	for _, e := range r.Evaluators {
		for _, block := range e.Blocks {
			grounds = append(grounds, e.Name+": "+block)
		}
	}
	return grounds
}

// Tables lays out the evaluators, then the cases to look at.
func (r *Report) Tables() []Table {
	if r.Status == Broken {
		return nil
	}
	summary := Table{Header: []string{"evaluator", "scored", "mean", "pass rate"}}
	compared := r.Evaluators[0].Baseline != nil
	if compared {
		summary.Header = append(summary.Header, "mean before", "pass rate before", "worse", "better", "p")
	}
	summary.Header = append(summary.Header, "result")
	for _, e := range r.Evaluators {
		row := []string{e.Name, strconv.Itoa(e.Scored), number(&e.Mean), prose.Percent(e.PassRate)}
		if b := e.Baseline; compared {
			row = append(row, number(&b.Mean), prose.Percent(b.PassRate), strconv.Itoa(b.Worse), strconv.Itoa(b.Better), fmt.Sprintf("%.2g", b.PValue))
		}
		result := "ok"
		if len(e.Blocks) > 0 {
			result = "BLOCKS"
		} else if e.Unbounded && compared {
			result = "not compared: it has no min or max"
		}
		summary.Rows = append(summary.Rows, append(row, result))
	}
	tables := []Table{summary}
	if len(r.Worse) > 0 {
		tables = append(tables, caseTable("Cases that got worse", r.Worse))
	}
	if len(r.Failing) > 0 && !compared {
		tables = append(tables, caseTable("Cases that fail", r.Failing))
	}
	return tables
}

func caseTable(title string, cases []CaseChange) Table {
	t := Table{Title: title, Header: []string{"case", "evaluator", "value", "output", "reason"}}
	if len(cases) > mostListed {
		t.Title += fmt.Sprintf(" (%d of %d)", mostListed, len(cases))
	}
	for _, c := range cases[:min(len(cases), mostListed)] {
		t.Rows = append(t.Rows, []string{c.ID, c.Evaluator, c.movement(), prose.Brief(c.Output, 50), prose.Brief(c.Reason, 100)})
	}
	return t
}

func (c CaseChange) movement() string {
	if c.Before == nil {
		return number(c.Value)
	}
	return number(c.Before) + " → " + number(c.Value)
}

func number(value *float64) string {
	if value == nil {
		return "none"
	}
	return prose.Number(*value)
}
