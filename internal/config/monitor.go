package config

import (
	"github.com/assay/assay/dialects"
	"github.com/assay/assay/monitors"
)

// Monitor is a monitor's definition, with its evaluators ready to run.
type Monitor struct {
	*monitors.Monitor
	Evaluation
}

// Parse reads one monitor against the project's settings and files. The result
// is nil if the text is not TOML, and fit to run only if no problem was added.
func (p *Project) Parse(file string, text []byte, problems *monitors.Problems) *Monitor {
	definition := monitors.Parse(file, text, problems)
	if definition == nil {
		return nil
	}
	at := problems.In(file)
	definition.CheckAgainst(p.Settings, problems)
	checkPatterns(definition, at)
	return &Monitor{definition, p.prepareEvaluation(definition, at)}
}

func checkPatterns(m *monitors.Monitor, at monitors.Place) {
	check := func(pattern string, at monitors.Place) {
		if _, err := dialects.ParsePattern(pattern); err != nil {
			at.Errorf("%v", err)
		}
	}
	for i, filter := range m.Filters {
		if filter.Op == "matches" && len(filter.Values) > 0 {
			check(filter.Values[0].Text, at.Key("filters").Index(i).Key("value"))
		}
	}
	for i, c := range m.Checks {
		check(c.Pattern, at.Key("check").Index(i).Key("pattern"))
	}
}
