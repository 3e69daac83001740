package runner

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/scoring"
)

// Report accounts for a run. After a dry run, its calls, tokens and cost are predictions.
type Report struct {
	results.Run
	DryRun bool `json:"dry_run"`
	// From and To enclose the buckets that were published.
	From *time.Time `json:"from"`
	To   *time.Time `json:"to"`
	// Undone counts the buckets that were due and are left for the next run.
	Undone int `json:"undone"`
	// Checked counts those of them whose checks were published.
	Checked      int               `json:"checked"`
	PromptTokens int64             `json:"prompt_tokens"`
	Evaluators   []EvaluatorReport `json:"evaluators"`
	Alerts       []alert.Change    `json:"alerts"`
	// Learning names the anomaly conditions that have too little history to alert.
	Learning []string `json:"learning,omitempty"`
	// Edits says, a sentence each, what follows from an edit to the monitor.
	Edits []string `json:"edits,omitempty"`
	// Troubles are what keeps the monitor from doing its job, if the run had work to do.
	Troubles []results.Trouble `json:"troubles,omitempty"`
	// HasMail is false when the outbox is known to be empty.
	HasMail bool `json:"-"`
}

// EvaluatorReport sums up an evaluator over the buckets of a run.
type EvaluatorReport struct {
	Evaluator     string   `json:"evaluator"`
	Scored        int64    `json:"scored"`
	NotApplicable int64    `json:"not_applicable"`
	Errors        int64    `json:"errors"`
	Mean          *float64 `json:"mean"`
	PassRate      *float64 `json:"pass_rate"`
	Model         string   `json:"model,omitempty"`
	FirstError    string   `json:"first_error,omitempty"`
}

// Progress is how far a run has got. Units grows as each batch is sampled.
type Progress struct {
	Buckets     int `json:"buckets"`
	BucketsDone int `json:"buckets_done"`
	Units       int `json:"units"`
	UnitsDone   int `json:"units_done"`
}

func (x *run) tellProgress() {
	if x.Progress != nil {
		x.Progress(x.progress)
	}
}

func newReport(m *config.Monitor, options Options, started time.Time) *Report {
	asOf := options.Now
	if !options.To.IsZero() && options.To.Before(asOf) {
		asOf = options.To.UTC() // so that a backfill does not count as a scheduled run
	}
	return &Report{
		Run:    results.Run{RunID: options.RunID, Monitor: m.Name, StartedAt: started, AsOf: asOf, Status: results.RunRunning},
		DryRun: options.DryRun, Evaluators: []EvaluatorReport{}, Alerts: []alert.Change{},
	}
}

func (r *Report) note(format string, args ...any) {
	if r.Message != "" {
		r.Message += "; "
	}
	r.Message += results.Text(fmt.Sprintf(format, args...))
}

// noteOnce keeps the batches of a run from each saying the same.
func (r *Report) noteOnce(note string) {
	if !strings.Contains(string(r.Message), note) {
		r.note("%s", note)
	}
}

func (r *Report) edit(format string, args ...any) {
	r.Edits = append(r.Edits, fmt.Sprintf(format, args...))
}

func (r *Report) skip(reason string) {
	r.Status = results.RunSkipped
	r.note("%s", reason)
}

// scrubbedError hides secrets in an error's text, and keeps its kind.
type scrubbedError struct {
	text  string
	cause error
}

func (e scrubbedError) Error() string { return e.text }
func (e scrubbedError) Unwrap() error { return e.cause }

// settle sets the status from how the run ended, and returns the error if it is a failure.
func (x *run) settle(ctx context.Context, err error) error {
	r := x.report
	scrub := x.Project.Mask
	_, ofSource := errors.AsType[*source.Error](err)
	r.FinishedAt = new(x.clockTime())
	r.Message = results.Text(scrub(string(r.Message)))
	switch {
	case err == nil:
		if r.Status == results.RunRunning {
			r.Status = results.RunOK
		}
		return nil
	case errors.Is(err, scoring.ErrBudget):
		r.Status = results.RunAtBudget
		r.note("%s", scrub(err.Error()))
		return nil
	case ctx.Err() != nil:
		r.Status = results.RunInterrupted
		err = fmt.Errorf("stopped before the end: %w", context.Cause(ctx))
	case errors.Is(err, store.ErrLeaseLost):
		r.Status = results.RunInterrupted
	case !ofSource && (errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)):
		r.Status = results.RunFailed
		err = fmt.Errorf("lost the connection to the warehouse: %w", err)
	default:
		r.Status = results.RunFailed
	}
	failure := scrubbedError{scrub(err.Error()), err}
	r.note("%s", failure)
	return failure
}

func (x *run) summarize() {
	r := x.report
	for _, e := range x.evaluators {
		line := e.total.EvaluatorReport
		line.Evaluator = e.Name
		line.FirstError = x.Project.Mask(line.FirstError)
		if e.total.weight > 0 {
			line.Mean = rounded(e.total.valueSum / e.total.weight)
			line.PassRate = rounded(e.total.passedSum / e.total.weight)
		}
		r.Evaluators = append(r.Evaluators, line)
		r.Scored += line.Scored
		r.NotApplicable += line.NotApplicable
		r.Errors += line.Errors
	}
	r.Undone = len(x.plan.Due) - int(r.Buckets)
}
