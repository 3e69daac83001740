package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/runner/scoring"
)

const (
	mostTried    = 20
	longestTrial = 5 * time.Minute
)

// Where the units of a trial come from.
const (
	fromPasted = "pasted"
	fromWorst  = "worst"
	fromNewest = "newest"
	fromUnit   = "unit"
)

// draft is the form. A request can change a judge's wording and nothing else:
// not its template, which may be a file, nor its model.
type draft struct {
	Prompt       string
	Rubric       []level
	Source, Unit string
	Bucket       time.Time
	Count        int
	Fields       []pastedField
}

type level struct{ Level, Text string }

type pastedField struct{ Name, Text string }

type option struct{ Value, Text string }

type tryView struct {
	Picker               *picker
	Draft                draft
	Sources              []option
	MostUnits            int
	Edited, RubricEdited bool
	Failure, TOML        string
	Trials               []*trial
	Changed              int
	Tally                scoring.Tally
}

// trial is one unit, with the current judge's verdict and then the edited one's.
type trial struct {
	Input, Output *string
	URL           string
	Verdicts      []results.Score
	Changed       bool
	unit          *trace.Unit
}

func newTryView(p *picker, q *query) *tryView {
	definition := p.Judge.Definition()
	d := draft{Prompt: definition.Prompt, Source: fromWorst, Count: 5, Unit: q.text("unit")}
	v := &tryView{Picker: p, MostUnits: mostTried, Sources: []option{{fromWorst, "Worst units"}, {fromNewest, "Newest units"}, {fromPasted, "Pasted text"}}}
	if d.Unit != "" {
		d.Bucket = q.bucket()
		d.Source = fromUnit
		v.Sources = slices.Insert(v.Sources, 0, option{fromUnit, "The chosen unit"})
	}
	for _, name := range slices.SortedFunc(maps.Keys(definition.Rubric), byNumberOrName) {
		d.Rubric = append(d.Rubric, level{name, definition.Rubric[name]})
	}
	for _, name := range pastedFields(p.Judge) {
		d.Fields = append(d.Fields, pastedField{Name: name})
	}
	v.Draft = d
	return v
}

func byNumberOrName(a, b string) int {
	first, _ := strconv.ParseFloat(a, 64)
	second, _ := strconv.ParseFloat(b, 64)
	return cmp.Or(cmp.Compare(first, second), strings.Compare(a, b))
}

// pastedFields are input and output, of which a transcript is made, and whatever else the judge reads.
func pastedFields(j *judge.Judge) []string {
	names := []string{"input", "output"}
	for _, name := range j.Fields() {
		if !slices.Contains(names, name) && !slices.Contains(trace.TranscriptFields, name) {
			names = append(names, name)
		}
	}
	return names
}

func (*server) tryPage(r *request) error {
	q := r.query()
	p, err := r.pick(q)
	if err != nil {
		return err
	}
	if p == nil {
		return r.render("nojudge", "Try a judge", "Try a judge")
	}
	view := newTryView(p, q)
	if err := q.err(); err != nil {
		return err
	}
	return r.render("try", "Try a judge", view)
}

func (v *tryView) readForm(form *query) {
	d := &v.Draft
	// A text area cannot be trusted with the blank space around its text.
	edit := func(text *string, name string) bool {
		given := form.longText(name)
		edited := strings.TrimSpace(given) != strings.TrimSpace(strings.ReplaceAll(*text, "\r\n", "\n")) && form.values.Has(name)
		if edited {
			*text = given
		}
		return edited
	}
	v.Edited = edit(&d.Prompt, "prompt")
	for i := range d.Rubric {
		if edit(&d.Rubric[i].Text, "rubric."+d.Rubric[i].Level) {
			v.Edited = true
			v.RubricEdited = true
		}
	}
	d.Source = cmp.Or(form.choice("source", fromPasted, fromWorst, fromNewest, fromUnit), d.Source)
	d.Count = form.integer("count", d.Count, 1, mostTried)
	for i := range d.Fields {
		d.Fields[i].Text = form.longText("field." + d.Fields[i].Name)
	}
	if d.Source == fromUnit && d.Unit == "" {
		form.wrong("unit", "is required")
	}
}

// judges returns the current judge and, if the draft differs, the edited one.
func (v *tryView) judges() ([]*judge.Judge, error) {
	current := v.Picker.Judge
	if !v.Edited {
		return []*judge.Judge{current}, nil
	}
	definition := current.Definition()
	definition.Prompt = v.Draft.Prompt
	definition.Rubric = monitors.Rubric{}
	for _, level := range v.Draft.Rubric {
		definition.Rubric[level.Level] = level.Text
	}
	edited, err := current.With(definition)
	if err != nil {
		return nil, err
	}
	v.TOML, err = judgeTOML(v.Picker.Monitor.Monitor, definition, v.RubricEdited)
	return []*judge.Judge{current, edited}, err
}

func (s *server) tryJudge(r *request) error {
	form := r.form()
	p, err := r.pick(form)
	if err != nil {
		return err
	}
	view := newTryView(p, form)
	view.readForm(form)
	if err := form.err(); err != nil {
		return err
	}
	// From here on a failure is shown under the form, so that the person's edit is not lost.
	status := http.StatusBadRequest
	judges, err := view.judges()
	if err == nil {
		ctx, cancel := context.WithTimeout(r.Context(), longestTrial)
		defer cancel()
		status = http.StatusBadGateway
		err = s.Service.With(ctx, func(lent *runner.Runner) error {
			if err := view.gather(ctx, lent, judges); err != nil {
				return err
			}
			return view.judge(ctx, lent, judges)
		})
	}
	if refused, is := errors.AsType[refusal](err); is {
		status = refused.status
	}
	if err == nil {
		return r.render("try", "Try a judge", view)
	}
	view.Failure = r.project.Mask(err.Error())
	view.Trials = nil
	return r.renderStatus(status, "try", "Try a judge", view)
}

func (v *tryView) gather(ctx context.Context, lent *runner.Runner, judges []*judge.Judge) error {
	m, d := v.Picker.Monitor, v.Draft
	if d.Source == fromPasted {
		unit := &trace.Unit{ID: fromPasted, Fields: map[string]string{}}
		for _, field := range d.Fields {
			if field.Text != "" {
				unit.Fields[field.Name] = field.Text
			}
		}
		if len(unit.Fields) == 0 {
			return refuse(http.StatusBadRequest, "Paste an input and an output to judge.")
		}
		v.Trials = []*trial{{Input: &d.Fields[0].Text, Output: &d.Fields[1].Text, unit: unit}}
		return nil
	}
	scores, err := v.chooseScores(ctx, lent.Store)
	if err != nil {
		return err
	}
	selection := runner.Selection{Fields: judge.FieldsOf(judges...), Range: bucket.Range{Start: time.Now()}}
	trials := map[string]*trial{}
	for _, score := range scores {
		if trials[score.UnitID] == nil {
			trials[score.UnitID] = &trial{Input: score.Input, Output: score.Output, URL: unitURL(score)}
			v.Trials = append(v.Trials, trials[score.UnitID])
			selection.IDs = append(selection.IDs, score.UnitID)
		}
		selection.Range = bucket.Range{Start: bucket.Earlier(selection.Range.Start, score.BucketStart), End: bucket.Later(selection.Range.End, m.Calendar.At(score.BucketStart).End)}
	}
	if len(scores) > 0 {
		err = lent.Units(ctx, m, selection, func(found *runner.Found) error {
			trials[found.ID].unit = found.Unit
			return nil
		})
	}
	v.Trials = slices.DeleteFunc(v.Trials, func(t *trial) bool { return t.unit == nil })
	if err == nil && len(v.Trials) == 0 {
		err = refuse(http.StatusNotFound, "The source has no unit that this judge has scored. Run the monitor first, or paste some text.")
	}
	return err
}

func (v *tryView) chooseScores(ctx context.Context, s *store.Store) ([]results.Score, error) {
	m := v.Picker.Monitor
	name := v.Picker.Judge.Name()
	d := v.Draft
	if d.Source == fromUnit {
		return unitScores(ctx, s, m.Name, name, d.Unit, d.Bucket)
	}
	w := newWindow("7d", m.Calendar)
	if err := w.settleOn(ctx, s, m.Name); err != nil {
		return nil, err
	}
	return s.BrowseScores(ctx, results.ScoreFilter{Monitor: m.Name, Evaluator: name, Range: w.Range, WorstFirst: d.Source == fromWorst, Page: results.Page{Limit: d.Count}})
}

func (v *tryView) judge(ctx context.Context, lent *runner.Runner, judges []*judge.Judge) (err error) {
	job := scoring.Job{Store: lent.Store, Settings: lent.Project.Settings, Monitor: v.Picker.Monitor.Monitor, Judges: judges}
	units := make([]*trace.Unit, len(v.Trials))
	for i, t := range v.Trials {
		units[i] = t.unit
	}
	v.Tally, err = lent.Scoring.Score(ctx, job, scoring.Each(units), func(index int, _ *trace.Unit, verdicts []judge.Verdict) error {
		t := v.Trials[index]
		for _, given := range verdicts {
			given.Reasoning = v.Picker.Monitor.Masker.Mask(given.Reasoning)
			t.Verdicts = append(t.Verdicts, results.Score{
				Status: given.Status, Value: &given.Value, Passed: &given.Passed, Label: results.Text(given.Label), Reasoning: results.Text(given.Reasoning),
			})
		}
		t.Changed = verdict(t.Verdicts[0]) != verdict(t.Verdicts[len(verdicts)-1])
		if t.Changed {
			v.Changed++
		}
		return nil
	})
	return err
}
