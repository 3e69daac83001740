package monitors

import (
	"fmt"
	"slices"
	"strings"
)

// Muteness is a reason why a scheduled monitor tells nobody, with the way to mend it.
type Muteness struct{ Reason, Advice string }

// Mute lists what keeps a monitor from telling anyone that its agent got worse. It is
// empty for one with no schedule, since whoever runs that one reads its result.
func (m *Monitor) Mute(s *Settings) []Muteness {
	if m.Schedule.Manual() {
		return nil
	}
	return slices.Concat(m.unreachable(s), m.neverAlerts())
}

func (m *Monitor) unreachable(s *Settings) []Muteness {
	if len(m.Notify) == 0 {
		return []Muteness{{
			Reason: "runs on a schedule and tells nobody, since it has no notify",
			Advice: fmt.Sprintf(`add notify = ["NAME"] to %s, with a channel or an audience of %s`, m.File, SettingsFile),
		}}
	}
	channels := s.Recipients(m.Notify)
	if len(channels) == 0 {
		return []Muteness{{
			Reason: "runs on a schedule and tells nobody, since no channel is in " + strings.Join(m.Notify, " or "),
			Advice: "list one under [audiences] in " + SettingsFile,
		}}
	}
	for _, name := range channels {
		_, err := s.Channel(name)
		if err == nil {
			return nil
		}
	}
	return []Muteness{{
		Reason: "runs on a schedule and tells nobody from here, since each of its channels needs a variable that is not set",
		Advice: "set the variables of " + strings.Join(channels, " or ") + " wherever it runs",
	}}
}

func (m *Monitor) neverAlerts() []Muteness {
	if len(m.Alerts) == 0 {
		return []Muteness{{
			Reason: "has no alert, so it tells nobody when its scores get worse",
			Advice: fmt.Sprintf(`add an [[alert]] to %s; op = "anomalous" needs no threshold`, m.File),
		}}
	}
	var found []Muteness
	for _, alert := range m.Alerts {
		check := m.Check(alert.Evaluator)
		sampled := check == nil || check.OnSample()
		if sampled && alert.MinCount > m.Sample.Max {
			found = append(found, Muteness{
				Reason: fmt.Sprintf("never raises %s, whose min_count of %d is more than the %d units sampled in a bucket", alert.Name, alert.MinCount, m.Sample.Max),
				Advice: "lower min_count, or raise max under [sample]",
			})
		}
	}
	return found
}
