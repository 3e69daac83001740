package pages

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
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
}

func newTryView(p *picker, q *web.Query) *tryView {
	definition := p.Judge.Definition()
	d := draft{Prompt: definition.Prompt, Source: fromWorst, Count: 5, Unit: q.Text("unit")}
	v := &tryView{Picker: p, MostUnits: mostTried, Sources: []option{{fromWorst, "Worst units"}, {fromNewest, "Newest units"}, {fromPasted, "Pasted text"}}}
	if d.Unit != "" {
		d.Bucket = q.Bucket()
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

func tryPage(r *web.Request) error {
	q := r.Query()
	p, err := pick(r, q)
	if err != nil {
		return err
	}
	if p == nil {
		return render(r, "nojudge", "Try a judge", "Try a judge")
	}
	view := newTryView(p, q)
	if err := q.Err(); err != nil {
		return err
	}
	return render(r, "try", "Try a judge", view)
}

func (v *tryView) readForm(form *web.Query) {
	d := &v.Draft
	// A text area cannot be trusted with the blank space around its text.
	edit := func(text *string, name string) bool {
		given := form.LongText(name)
		edited := strings.TrimSpace(given) != strings.TrimSpace(strings.ReplaceAll(*text, "\r\n", "\n")) && form.Values.Has(name)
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
	d.Source = cmp.Or(form.Choice("source", fromPasted, fromWorst, fromNewest, fromUnit), d.Source)
	d.Count = form.Integer("count", d.Count, 1, mostTried)
	for i := range d.Fields {
		d.Fields[i].Text = form.LongText("field." + d.Fields[i].Name)
	}
	if d.Source == fromUnit && d.Unit == "" {
		form.Wrong("unit", "is required")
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

func tryJudge(r *web.Request) error {
	form := r.Form()
	p, err := pick(r, form)
	if err != nil {
		return err
	}
	view := newTryView(p, form)
	view.readForm(form)
	if err := form.Err(); err != nil {
		return err
	}
	// From here on a failure is shown under the form, so that the person's edit is not lost.
	status := http.StatusBadRequest
	judges, err := view.judges()
	if err == nil {
		ctx, cancel := context.WithTimeout(r.Context(), longestTrial)
		defer cancel()
		status = http.StatusBadGateway
		err = r.Scheduler.With(ctx, func(session *service.Session) error { return view.try(ctx, session, judges) })
	}
	if err == nil {
		return render(r, "try", "Try a judge", view)
	}
	if described := web.DescribeError(err); described.Status == http.StatusBadRequest || described.Status == http.StatusNotFound {
		status = described.Status
	}
	view.Failure = r.Project.Mask(err.Error())

	return renderStatus(r, status, "try", "Try a judge", view)
}

func (v *tryView) try(ctx context.Context, session *service.Session, judges []*judge.Judge) error {
	tried, err := v.tryChosenUnits(ctx, session, judges)
	if err != nil {
		return err
	}
	v.Tally = tried.Tally
	for _, unit := range tried.Units {
		t := &trial{Input: &v.Draft.Fields[0].Text, Output: &v.Draft.Fields[1].Text}
		if unit.Score != nil {
			t = &trial{Input: unit.Score.Input, Output: unit.Score.Output, URL: UnitURL(*unit.Score)}
		}
		for _, given := range unit.Verdicts {
			t.Verdicts = append(t.Verdicts, results.Score{
				Status: given.Status, Value: &given.Value, Passed: &given.Passed, Label: results.Text(given.Label), Reasoning: results.Text(given.Reasoning),
			})
		}
		t.Changed = verdict(t.Verdicts[0]) != verdict(t.Verdicts[len(t.Verdicts)-1])
		if t.Changed {
			v.Changed++
		}
		v.Trials = append(v.Trials, t)
	}
	return nil
}

func (v *tryView) tryChosenUnits(ctx context.Context, session *service.Session, judges []*judge.Judge) (*service.Trial, error) {
	if v.Draft.Source != fromPasted {
		scores, err := v.chooseScores(ctx, session)
		if err != nil {
			return nil, err
		}
		return session.TryOnScored(ctx, v.Picker.Monitor, judges, scores)
	}
	fields := map[string]string{}
	for _, field := range v.Draft.Fields {
		if field.Text != "" {
			fields[field.Name] = field.Text
		}
	}
	if len(fields) == 0 {
		return nil, web.Refuse(http.StatusBadRequest, "Paste an input and an output to judge.")
	}
	return session.TryOnText(ctx, v.Picker.Monitor, judges, fields)
}

func (v *tryView) chooseScores(ctx context.Context, s *service.Session) ([]results.Score, error) {
	m := v.Picker.Monitor
	name := v.Picker.Judge.Name()
	d := v.Draft
	if d.Source == fromUnit {
		return s.UnitScores(ctx, m.Name, name, d.Unit, d.Bucket)
	}
	w := web.NewWindow("7d", m.Calendar)
	if err := s.Settle(ctx, &w.Period, m.Name); err != nil {
		return nil, err
	}
	return s.Scores(ctx, results.ScoreFilter{Monitor: m.Name, Evaluator: name, Range: w.Range, WorstFirst: d.Source == fromWorst, Page: results.Page{Limit: d.Count}})
}
