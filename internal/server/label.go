package server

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
	"github.com/assay/assay/internal/service"
)

const (
	labelerCookie  = "assay_labeler"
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

func (r *request) labeler() string {
	cookie, err := r.Cookie(labelerCookie)
	if err != nil {
		return ""
	}
	name, _ := url.QueryUnescape(cookie.Value)
	return name
}

func (s *server) nameLabeler(r *request) error {
	form := r.form()
	key := form.text("judge")
	name := strings.TrimSpace(form.text("labeler"))
	if len([]rune(name)) > longestLabeler {
		form.wrong("labeler", "is longer than %d characters", longestLabeler)
	}
	if err := form.err(); err != nil {
		return err
	}
	s.guard.setCookie(r.w, r.Request, labelerCookie, url.QueryEscape(name))
	return r.redirect(link("/label", "judge", key))
}

func (*server) labelPage(r *request) error {
	q := r.query()
	p, err := r.pick(q)
	after := q.text("after")
	last := q.text("last")
	lastBucket := q.time("bucket", time.UTC)
	if err = cmp.Or(err, q.err()); err != nil {
		return err
	}
	if p == nil {
		return r.render("nojudge", "Label", "Label")
	}
	definition := p.Judge.Definition()
	view := &labelView{
		Picker: p, Labeler: r.labeler(), After: after, Scale: p.Judge.Scale(), Choices: choices(p.Judge),
		Question: cmp.Or(definition.Description, "How do you rate it for "+definition.Name+"?"), Prompt: definition.Prompt,
	}
	if view.Labeler != "" {
		err = r.read(func(ctx context.Context, session *service.Session) error {
			return together(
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
	return r.render("label", "Label", view)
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
		c := choice{Name: level.Name, Value: exact(level.Value), Meaning: cmp.Or(rubric[level.Name], "fails")}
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
	w := newWindow("30d", m.Calendar)
	if err := w.settleOn(ctx, session, m.Name); err != nil {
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
func (r *request) labelForm(form *query) (*picker, service.Answer, error) {
	p, err := r.pick(form)
	if err != nil {
		return nil, service.Answer{}, err
	}
	if r.labeler() == "" {
		form.wrong("The labeler's name", "is missing; open the Label page and give it")
	}
	return p, service.Answer{Monitor: p.Monitor, Judge: p.Judge, UnitID: form.required("unit"), Labeler: r.labeler()}, nil
}

func (*server) saveLabel(r *request) error {
	form := r.form()
	p, answer, err := r.labelForm(form)
	if err != nil {
		return err
	}
	answer.BucketStart = form.bucket()
	answer.Value = form.required("value")
	answer.Note = form.text("note")
	after := form.text("after")
	if err := form.err(); err != nil {
		return err
	}
	err = r.read(func(ctx context.Context, session *service.Session) error { return session.SaveLabel(ctx, answer) })
	if err != nil {
		return err
	}
	return r.redirect(link("/label", "judge", p.Key, "after", after, "last", answer.UnitID, "bucket", stamp(answer.BucketStart)))
}

func (*server) undoLabel(r *request) error {
	form := r.form()
	p, answer, err := r.labelForm(form)
	after := form.text("after")
	if err = cmp.Or(err, form.err()); err != nil {
		return err
	}
	err = r.read(func(ctx context.Context, session *service.Session) error { return session.DeleteLabel(ctx, answer) })
	if err != nil {
		return err
	}
	return r.redirect(link("/label", "judge", p.Key, "after", after))
}
