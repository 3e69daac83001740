package align

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner/scoring"
)

// Aligner works on one monitor's judges and labels.
type Aligner struct {
	Project   *config.Project
	Monitor   *config.Monitor
	Store     *store.Store
	Sources   source.Set
	Scoring   *scoring.Engine
	Allowance *scoring.Allowance
	Now       time.Time
	// Progress, if set, is told how many units have been judged.
	Progress func(done, total int)
	// Spent adds up every call to a model.
	Spent scoring.Tally
}

// Judge finds a monitor's judge by name. Its error is monitors.Problems.
func Judge(m *config.Monitor, name string) (*judge.Judge, error) {
	j, err := findJudge(m, name)
	if err != nil {
		return nil, monitors.Problems{{File: m.File, Message: err.Error()}}
	}
	return j, nil
}

func findJudge(m *config.Monitor, name string) (*judge.Judge, error) {
	if j := m.PreparedJudge(name); j != nil {
		return j, nil
	}
	if m.Check(name) != nil {
		return nil, fmt.Errorf("%q is a check, and only a judge is compared with labels", name)
	}
	return nil, fmt.Errorf("unknown judge %q; %s", name, monitors.Suggest(name, m.EvaluatorNames()[:len(m.Judges)]))
}

func (a *Aligner) job(judges ...*judge.Judge) scoring.Job {
	return scoring.Job{Store: a.Store, OpenSource: a.Sources.Open, Settings: a.Project.Settings, Monitor: a.Monitor.Monitor, Judges: judges, Allowance: a.Allowance}
}

func ask[Reply any](ctx context.Context, a *Aligner, question scoring.Question) (Reply, error) {
	var reply Reply
	tally, err := a.Scoring.Ask(ctx, a.job(), question, &reply)
	a.Spent.Add(tally)
	return reply, err
}
