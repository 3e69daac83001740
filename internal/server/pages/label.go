package pages

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
)

const (
	LabelerCookie  = "assay_labeler"
	longestLabeler = 100
)

type labelView struct {
	Picker                           *picker
	Labeler, After, Question, Prompt string
	Scale                            judge.Scale
	Choices                          []choice
	// Unit holds no verdict, so that the page cannot give one away.
	Unit     *results.Unlabelled
	Chat     chat
	Previous *answered
	Standing *align.Standing
}

type choice struct{ Key, Name, Value, Meaning string }

// answered is a label beside the verdict that it uncovered.
type answered struct {
	Answer, Verdict string
	Agrees          bool
	Score           results.Score
}

func labelerOf(r *web.Request) string {
	cookie, err := r.Cookie(LabelerCookie)
	if err != nil {
		return ""
	}
	name, _ := url.QueryUnescape(cookie.Value)
	return name
}

func nameLabeler(r *web.Request) error {
	form := r.Form()
	key := form.Text("judge")
	name := strings.TrimSpace(form.Text("labeler"))
	if len([]rune(name)) > longestLabeler {
		form.Wrong("labeler", "is longer than %d characters", longestLabeler)
	}
	if err := form.Err(); err != nil {
		return err
	}
	r.SetCookie(LabelerCookie, url.QueryEscape(name))
	return r.Redirect(web.Link("/label", "judge", key))
}

func labelPage(r *web.Request) error {
	q := r.Query()
	p, err := pick(r, q)
	after := q.Text("after")
	last := q.Text("last")
	lastBucket := q.Time("bucket", time.UTC)
	if err = cmp.Or(err, q.Err()); err != nil {
		return err
	}
	if p == nil {
		return render(r, "nojudge", "Label", "Label")
	}
	definition := p.Judge.Definition()
	view := &labelView{
		Picker: p, Labeler: labelerOf(r), After: after, Scale: p.Judge.Scale(), Choices: choices(p.Judge),
		Question: cmp.Or(definition.Description, "How do you rate it for "+definition.Name+"?"), Prompt: definition.Prompt,
	}
	if view.Labeler != "" {
		err = r.Read(func(ctx context.Context, session *service.Session) error {
			return web.Together(
				func() error { return view.readNext(ctx, session) },
				func() error { return view.readPrevious(ctx, session, last, lastBucket) },
				func() (err error) {
					view.Standing, err = session.PublishedAgreement(ctx, p.Monitor.Name, p.Judge)
					return err
				})
		})
	}
	if err != nil {
		return err
	}
	return render(r, "label", "Label", view)
}

// choices gives a level its own digit as its key where all can have one, and otherwise counts from 1.
func choices(j *judge.Judge) []choice {
	levels := j.Scale().Levels()
	rubric := j.Definition().Rubric
	digits := !slices.ContainsFunc(levels, func(l judge.Label) bool { return len(l.Name) != 1 || l.Name < "0" || l.Name > "9" })
	if !digits && len(levels) > 9 && j.Scale().Labels == nil {
		return nil // typing the number is quicker
	}
	var all []choice
	for i, level := range levels {
		c := choice{Name: level.Name, Value: web.Exact(level.Value), Meaning: cmp.Or(rubric[level.Name], "fails")}
		if rubric[level.Name] == "" && j.Scale().Passes(level.Value) {
			c.Meaning = "passes"
		}
		if digits {
			c.Key = level.Name
		} else if i < 9 {
			c.Key = strconv.Itoa(i + 1)
		}
		all = append(all, c)
	}
	return all
}

func (v *labelView) readNext(ctx context.Context, session *service.Session) error {
	m := v.Picker.Monitor
	name := v.Picker.Judge.Name()
	w := web.NewWindow("30d", m.Calendar)
	if err := session.Settle(ctx, &w.Period, m.Name); err != nil {
		return err
	}
	next, err := session.NextUnlabelled(ctx, results.ScoreFilter{Monitor: m.Name, Evaluator: name, Range: w.Range}, v.Labeler, v.After)
	if errors.Is(err, results.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	scores, err := session.UnitScores(ctx, m.Name, name, next.UnitID, next.BucketStart)
	if err == nil {
		v.Unit = &next
		v.Chat = readChat(ctx, session, m, scores[0])
	}
	return err
}

// readPrevious uncovers a verdict only to someone who has labelled its unit.
func (v *labelView) readPrevious(ctx context.Context, s *service.Session, unitID string, start time.Time) error {
	if unitID == "" {
		return nil
	}
	monitor := v.Picker.Monitor.Name
	name := v.Picker.Judge.Name()
	labels, err := s.Labels(ctx, monitor, name)
	mine := slices.IndexFunc(labels, func(l results.Label) bool { return l.UnitID == unitID && l.Labeler == v.Labeler })
	if mine < 0 {
		return err
	}
	scores, err := s.UnitScores(ctx, monitor, name, unitID, start)
	if err != nil || scores[0].Value == nil {
		return err
	}
	said := labels[mine].Value
	judged := *scores[0].Value
	v.Previous = &answered{v.levelName(said), v.levelName(judged), v.Scale.Passes(said) == v.Scale.Passes(judged), scores[0]}
	return nil
}

func (v *labelView) levelName(value float64) string {
	name := number(value)
	outcome := " (fail)"
	if label, found := v.Scale.LabelOf(value); found {
		name = label.Name
	}
	if v.Scale.Passes(value) {
		outcome = " (pass)"
	}
	return name + outcome
}

// labelForm reads which label a form is about.
func labelForm(r *web.Request, form *web.Query) (*picker, service.Answer, error) {
	p, err := pick(r, form)
	if err != nil {
		return nil, service.Answer{}, err
	}
	if labelerOf(r) == "" {
		form.Wrong("The labeler's name", "is missing; open the Label page and give it")
	}
	return p, service.Answer{Monitor: p.Monitor, Judge: p.Judge, UnitID: form.Required("unit"), Labeler: labelerOf(r)}, nil
}

func saveLabel(r *web.Request) error {
	form := r.Form()
	p, answer, err := labelForm(r, form)
	if err != nil {
		return err
	}
	answer.BucketStart = form.Bucket()
	answer.Value = form.Required("value")
	answer.Note = form.Text("note")
	after := form.Text("after")
	if err := form.Err(); err != nil {
		return err
	}
	err = r.Read(func(ctx context.Context, session *service.Session) error { return session.SaveLabel(ctx, answer) })
	if err != nil {
		return err
	}
	return r.Redirect(web.Link("/label", "judge", p.Key, "after", after, "last", answer.UnitID, "bucket", web.Stamp(answer.BucketStart)))
}

func undoLabel(r *web.Request) error {
	form := r.Form()
	p, answer, err := labelForm(r, form)
	after := form.Text("after")
	if err = cmp.Or(err, form.Err()); err != nil {
		return err
	}
	err = r.Read(func(ctx context.Context, session *service.Session) error { return session.DeleteLabel(ctx, answer) })
	if err != nil {
		return err
	}
	return r.Redirect(web.Link("/label", "judge", p.Key, "after", after))
}
