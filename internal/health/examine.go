package health

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

const (
	// History is how far back the evidence reaches. It holds several weekends, so that a quiet one is known to be usual.
	History = 35 * 24 * time.Hour
	// longestWait is how far a judge may be behind, which leaves a provider's batch its day and a run to collect it.
	longestWait = 30 * time.Hour
)

// Evidence is what a run knows of its monitor when it ends.
type Evidence struct {
	// Project tells the causes of one project from those of another.
	Project, Monitor, Agent string
	Calendar                bucket.Calendar
	// Earlier are the monitor's troubles before the run.
	Earlier []results.Trouble
	// Evaluators is nil if the run could not read the counts. What they last showed then stands.
	Evaluators []Evaluator
	// Waiting has the buckets that are left for a later run. Until then, every row is taken for a unit.
	Waiting []results.Count
	// Past has the source's rows in each bucket of WantedPast.
	Past []results.Count
	// NoSpans is true if the agent has no spans at all.
	NoSpans bool
	// Failure is why the run failed, and BudgetStop why it stopped at a budget.
	Failure, BudgetStop string
	// Since is when the buckets begin that the run had to do.
	Since time.Time
}

// Evaluator is the evidence on one judge or check.
type Evaluator struct {
	Name, Version string
	// Models names a judge's models. It is empty for a check.
	Models []string
	// Counts has the published buckets of every version, oldest first.
	Counts []results.Count
	// Error is one that the run met, and Missing says where it looked for a field that units lacked.
	Error, Missing string
	// WaitingSince is when the bucket that has waited longest for its verdicts began to, or zero.
	WaitingSince time.Time
}

// Examine lists a monitor's troubles. One that goes on keeps its cause and its start, so that it is told only once.
func Examine(e Evidence) []results.Trouble {
	var found []results.Trouble
	if e.Failure != "" {
		t := runFailed(e.Monitor, e.Failure, e.Since)
		t.Cause = e.cause(generalize(e.Failure, e.Monitor))
		found = append(found, t)
	}
	if e.BudgetStop != "" {
		found = append(found, results.Trouble{
			Kind: results.TroubleBudget, Cause: e.cause(generalize(e.BudgetStop, "")), Since: e.Since,
			Reason:   fmt.Sprintf("Its last run left work for later (%s). Its checks go on.", e.BudgetStop),
			NextStep: "Raise the budget, or lower max under [sample].",
		})
	}
	if e.Evaluators == nil {
		found = append(found, e.earlierOf(results.TroubleJudge, results.TroubleCheck, results.TroubleUnscored, results.TroubleSilence)...)
	} else {
		found = append(found, e.troublesInCounts()...)
	}
	for i := range found {
		found[i].Monitor = e.Monitor
		if earlier := e.earlier(found[i].Kind, found[i].Evaluator); earlier != nil {
			found[i].Cause = earlier.Cause
			found[i].Since = earlier.Since
			found[i].Usual = earlier.Usual
		}
	}
	return found
}

func (e Evidence) troublesInCounts() []results.Trouble {
	var found []results.Trouble
	add := func(t *results.Trouble) {
		if t != nil {
			found = append(found, *t)
		}
	}
	add(e.silence())
	for _, evaluator := range e.Evaluators {
		add(e.errors(evaluator))
		add(e.unscored(evaluator))
		add(e.behind(evaluator))
	}
	return found
}

// behind finds a judge whose verdicts do not come, though nothing fails.
func (e Evidence) behind(evaluator Evaluator) *results.Trouble {
	if evaluator.WaitingSince.IsZero() || e.Failure != "" || e.BudgetStop != "" || e.Since.Sub(evaluator.WaitingSince) <= longestWait {
		return nil
	}
	return &results.Trouble{
		Kind: results.TroubleBehind, Evaluator: evaluator.Name, Cause: e.cause(evaluator.Models...), Since: evaluator.WaitingSince,
		Reason:   fmt.Sprintf("The judge %s has been waiting for verdicts since %s.", evaluator.Name, prose.Time(evaluator.WaitingSince)),
		NextStep: "Look at the provider's batches, or set batch = false for its model.",
	}
}

func (e Evidence) earlierOf(kinds ...string) []results.Trouble {
	return slices.DeleteFunc(slices.Clone(e.Earlier), func(t results.Trouble) bool { return !slices.Contains(kinds, t.Kind) })
}

// earlier finds a trouble that the monitor already had, or returns nil.
func (e Evidence) earlier(kind, evaluator string) *results.Trouble {
	for i, t := range e.Earlier {
		if t.Kind == kind && (t.Evaluator == evaluator || e.inherits(evaluator, t)) {
			return &e.Earlier[i]
		}
	}
	return nil
}

// inherits tells whether an evaluator may be the one that had a trouble, under another name. One that was migrated names none.
func (e Evidence) inherits(name string, t results.Trouble) bool {
	named := func(name string) int {
		return slices.IndexFunc(e.Evaluators, func(evaluator Evaluator) bool { return evaluator.Name == name })
	}
	if t.Evaluator == "" || named(name) < 0 || named(t.Evaluator) >= 0 {
		return t.Evaluator == ""
	}
	counts := e.Evaluators[named(name)].Counts
	return len(counts) == 0 || counts[0].Start.After(t.Since)
}

func (e Evidence) cause(parts ...string) string { return cause(e.Project, parts...) }

func cause(project string, parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q", project, parts)))
}

// particulars are the words in an error that differ from one try to the next: ids, times, ports and counts.
var particulars = regexp.MustCompile(`\S*\d\S*`)

// generalize leaves of an error what is the same for every monitor that it hits.
func generalize(failure, monitor string) string {
	words := strings.Fields(particulars.ReplaceAllString(failure, ""))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, `"':,.`) == monitor }), " ")
}

func runFailed(monitor, failure string, since time.Time) results.Trouble {
	return results.Trouble{
		Monitor: monitor, Kind: results.TroubleRun, Since: since,
		Reason:   "Its last run failed: " + sentence(failure),
		NextStep: "`assay doctor` tries the warehouse, the agent's fields and each model.",
	}
}

// BrokenFile is the trouble of a monitor whose file has mistakes.
func BrokenFile(project, monitor, mistakes string, now time.Time) results.Trouble {
	return results.Trouble{
		Monitor: monitor, Kind: results.TroubleFile, Cause: cause(project, monitor), Since: now,
		Reason:   "Its file has a mistake: " + sentence(mistakes),
		NextStep: "Mend the file; `assay validate` checks it.",
	}
}

// Conflict is the trouble of a monitor whose name another project has taken on the same schema.
func Conflict(project, monitor string, rival results.Standing, now time.Time) results.Trouble {
	return results.Trouble{
		Monitor: monitor, Kind: results.TroubleConflict, Cause: cause(project, monitor), Since: now,
		Reason: fmt.Sprintf("This schema has another monitor called %s, which the project in %s on %s runs for its agent %s.",
			monitor, rival.Project, rival.Host(), rival.Agent),
		NextStep: fmt.Sprintf("Rename this one, or give each project its own schema under [warehouse]. If they are the same monitor, `assay run --take-over %s` moves it here.", monitor),
	}
}

// Unfinished is the trouble of a monitor whose runs keep dying.
func Unfinished(project, monitor string, runs int, since time.Time) results.Trouble {
	return results.Trouble{
		Monitor: monitor, Kind: results.TroubleStalled, Cause: cause(project), Since: since,
		Reason:   fmt.Sprintf("Its last %d runs were killed or stopped before the end.", runs),
		NextStep: "Look for a limit on the runner's memory or time.",
	}
}

// longestQuote is how many characters of an error a reason holds.
const longestQuote = 900

func sentence(text string) string {
	text = prose.Brief(text, longestQuote)
	if strings.ContainsAny(text[max(0, len(text)-2):], ".?") {
		return text
	}
	return text + "."
}

// Adding puts a trouble in the place of any of its kind, which keeps its cause and its start.
func Adding(t results.Trouble) func([]results.Trouble) []results.Trouble {
	return func(before []results.Trouble) []results.Trouble {
		after := slices.Clone(before)
		i := slices.IndexFunc(after, func(old results.Trouble) bool { return old.Kind == t.Kind })
		if i < 0 {
			return append(after, t)
		}
		after[i].Reason = t.Reason
		return after
	}
}
