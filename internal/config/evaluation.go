package config

import (
	"os"
	"slices"

	"github.com/assay/assay/evaluators/check"
	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

// Evaluation holds the evaluators of a monitor that run outside the warehouse.
type Evaluation struct {
	PreparedJudges []*judge.Judge
	PreparedChecks map[string]*check.Check
	// Masker hides what must reach neither a model nor a result table.
	Masker *judge.Masker
}

// PreparedJudge finds a judge by its name, or returns nil.
func (e *Evaluation) PreparedJudge(name string) *judge.Judge {
	if i := slices.IndexFunc(e.PreparedJudges, func(j *judge.Judge) bool { return j.Name() == name }); i >= 0 {
		return e.PreparedJudges[i]
	}
	return nil
}

func (p *Project) prepareEvaluation(m *monitors.Monitor, at monitors.Place) Evaluation {
	e := Evaluation{PreparedChecks: map[string]*check.Check{}, Masker: judge.NewMasker(p.Settings.Redact, m.Redact)}
	files := os.DirFS(p.Dir)
	setting := judge.Setting{Monitor: m, Models: p.Settings.Models, Files: files, Masker: e.Masker}
	for i, definition := range m.Judges {
		j := judge.New(definition, setting, at.Key("judge").Index(i))
		e.PreparedJudges = append(e.PreparedJudges, j)
		p.checkPrices(m, j, at.Key("judge").Index(i))
		m.CheckThresholds(definition.Name, j.Scale().Min, j.Scale().Max, at)
	}
	for i := range m.Checks {
		if definition := &m.Checks[i]; !definition.InWarehouse() {
			e.PreparedChecks[definition.Name] = check.New(definition, files, at.Key("check").Index(i))
		}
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
