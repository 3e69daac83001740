package config

import (
	"os"

	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Evaluation holds the evaluators of a monitor, ready to run.
type Evaluation struct {
	// Evaluators has the judges first, and then the checks.
	Evaluators []*evaluators.Evaluator
	// Masker hides what must reach neither a model nor a result table.
	Masker *judge.Masker
}

// Evaluator finds one by its name, or returns nil.
func (e *Evaluation) Evaluator(name string) *evaluators.Evaluator {
	for _, evaluator := range e.Evaluators {
		if evaluator.Name == name {
			return evaluator
		}
	}
	return nil
}

// PreparedJudges lists the judges.
func (e *Evaluation) PreparedJudges() []*judge.Judge {
	var judges []*judge.Judge
	for _, evaluator := range e.Evaluators {
		if evaluator.Judge != nil {
			judges = append(judges, evaluator.Judge)
		}
	}
	return judges
}

// PreparedJudge finds a judge by its name, or returns nil.
func (e *Evaluation) PreparedJudge(name string) *judge.Judge {
	if evaluator := e.Evaluator(name); evaluator != nil {
		return evaluator.Judge
	}
	return nil
}

func (p *Project) prepareEvaluation(m *monitors.Monitor, at monitors.Place) Evaluation {
	e := Evaluation{Masker: judge.NewMasker(p.Settings.Redact, m.Redact)}
	files := os.DirFS(p.Dir)
	setting := judge.Setting{Monitor: m, Models: p.Settings.Models, Files: files, Masker: e.Masker}
	for i, definition := range m.Judges {
		j := judge.New(definition, setting, at.Key("judge").Index(i))
		e.Evaluators = append(e.Evaluators, evaluators.OfJudge(j))
		p.checkPrices(m, j, at.Key("judge").Index(i))
		m.CheckThresholds(definition.Name, j.Scale().Min, j.Scale().Max, at)
	}
	for i := range m.Checks {
		e.Evaluators = append(e.Evaluators, evaluators.OfCheck(&m.Checks[i], files, at.Key("check").Index(i)))
	}
	return e
}

func (p *Project) checkPrices(m *monitors.Monitor, j *judge.Judge, at monitors.Place) {
	if m.Budget.USDPerDay == nil && p.Settings.Budget.USDPerDay == nil {
		return
	}
	for _, name := range j.Models() {
		if model := p.Settings.Models[name]; model != nil && model.Price == nil {
			at.Key("model").Errorf("usd_per_day needs a price; add one to [models.%s], in dollars per million tokens, as in price = { input = 0.15, output = 0.60 }", name)
		}
	}
}
