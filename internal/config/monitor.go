package config

import (
	"slices"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators"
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
	known := len(*problems)
	definition := monitors.Parse(file, text, problems)
	if definition == nil {
		return nil
	}
	at := problems.In(file)
	definition.CheckAgainst(p.Settings, problems)
	checkPatterns(definition, at)
	m := &Monitor{definition, p.prepareEvaluation(definition, at)}
	if len(*problems) > known {
		return m
	}
	return p.Adopt(m)
}

// Adopt returns a monitor with the versions that its evaluators have under this project's settings.
func (p *Project) Adopt(m *Monitor) *Monitor {
	adopted := *m
	adopted.Evaluators = nil
	for _, e := range m.Evaluators {
		adopted.Evaluators = append(adopted.Evaluators, e.In(m.Monitor, p.Settings.Agents[m.Agent]))
	}
	return &adopted
}

// With returns a copy of the monitor, with its definition edited. The evaluators keep their versions.
func (m *Monitor) With(edit func(*monitors.Monitor)) *Monitor {
	definition := *m.Monitor
	edit(&definition)
	return &Monitor{&definition, m.Evaluation}
}

// Only returns a copy of the monitor that has none but the named evaluators.
func (m *Monitor) Only(names ...string) *Monitor {
	only := m.With(func(d *monitors.Monitor) {
		d.Judges = slices.DeleteFunc(slices.Clone(d.Judges), func(j monitors.Judge) bool { return !slices.Contains(names, j.Name) })
		d.Checks = slices.DeleteFunc(slices.Clone(d.Checks), func(c monitors.Check) bool { return !slices.Contains(names, c.Name) })
	})
	only.Evaluators = slices.DeleteFunc(slices.Clone(m.Evaluators), func(e *evaluators.Evaluator) bool { return !slices.Contains(names, e.Name) })
	return only
}

// Versions has the name and the version of each evaluator, in their order.
func (m *Monitor) Versions() []string {
	var versions []string
	for _, e := range m.Evaluators {
		versions = append(versions, e.Name+" "+e.Version)
	}
	return versions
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
