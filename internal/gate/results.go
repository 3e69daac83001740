package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/assay/assay/internal/spreadsheet"
)

const resultsFormat = 1

// Results is how each case did, and the file that a later run compares itself with.
type Results struct {
	Format  int    `json:"assay_gate_format"`
	Monitor string `json:"monitor"`
	// Versions holds, for each evaluator, a hash of all that decides its results.
	Versions map[string]string `json:"versions"`
	Cases    []CaseResult      `json:"cases"`

	file string // that it was read from
	// unbounded lists the checks that give a number and set it no bound, so that no case can get worse.
	unbounded []string
}

// CaseResult is one case's answer, and what each evaluator made of it.
type CaseResult struct {
	ID string `json:"id"`
	// Digest is a hash of what the case asks and expects.
	Digest string `json:"digest"`
	Input  string `json:"input"`  // an excerpt
	Output string `json:"output"` // an excerpt
	// Outcomes lacks the evaluators that did not apply.
	Outcomes map[string]Outcome `json:"outcomes"`
}

// Outcome is one evaluator's result for one case.
type Outcome struct {
	Value float64 `json:"value"`
	// Score is from 0 to 1, and higher is better.
	Score  float64 `json:"score"`
	Passed bool    `json:"passed"`
	Reason string  `json:"reason,omitempty"`
}

// Write writes the results as a baseline.
func (r *Results) Write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// ReadBaseline reads a file that Write wrote.
func ReadBaseline(path string) (*Results, error) {
	problems := spreadsheet.Problems{File: path}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, problems.Unreadable(err)
	}
	baseline := Results{file: path}
	if err := json.Unmarshal(text, &baseline); err != nil || baseline.Format != resultsFormat {
		return nil, problems.Unreadable(errors.New("is not a baseline; `assay gate --save` writes one"))
	}
	return &baseline, nil
}

// comparableWith names all that keeps a baseline from being compared with these results.
func (r *Results) comparableWith(baseline *Results, evaluators []string) error {
	var reasons []string
	for _, name := range evaluators {
		if version, found := baseline.Versions[name]; !found {
			reasons = append(reasons, fmt.Sprintf("it has no evaluator %q", name))
		} else if version != r.Versions[name] {
			reasons = append(reasons, fmt.Sprintf("it has another version of %q (%s, now %s): the evaluator or its model has changed", name, version, r.Versions[name]))
		}
	}
	earlier := baseline.byID()
	var added, edited, removed []string
	for _, c := range r.Cases {
		if before, found := earlier[c.ID]; !found {
			added = append(added, c.ID)
		} else if before.Digest != c.Digest {
			edited = append(edited, c.ID)
		}
		delete(earlier, c.ID)
	}
	for _, c := range baseline.Cases {
		if earlier[c.ID] != nil {
			removed = append(removed, c.ID)
		}
	}
	for i, ids := range [][]string{added, edited, removed} {
		if len(ids) > 0 {
			how := []string{"it lacks", "it has another input or expected answer for", "it also has"}[i]
			reasons = append(reasons, fmt.Sprintf("it is from other cases: %s %s", how, someOf(ids)))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New("this baseline cannot be compared with this run:\n  " + strings.Join(reasons, "\n  ") +
		"\nMake a new one with --save, from the agent as it was before the change.")
}

func (r *Results) byID() map[string]*CaseResult {
	cases := make(map[string]*CaseResult, len(r.Cases))
	for i := range r.Cases {
		cases[r.Cases[i].ID] = &r.Cases[i]
	}
	return cases
}

func someOf(ids []string) string {
	const shown = 5
	if len(ids) <= shown {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:shown], ", "), len(ids)-shown)
}
