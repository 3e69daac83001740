// Package monitors defines monitors and a project's settings, and reads them from TOML.
package monitors

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
)

// The scopes: what one unit is.
const (
	ScopeSpan         = "span"
	ScopeTask         = "task"
	ScopeWorkflow     = "workflow"
	ScopeTrace        = "trace"
	ScopeConversation = "conversation"
)

// Scopes lists every scope.
var Scopes = []string{ScopeSpan, ScopeTask, ScopeWorkflow, ScopeTrace, ScopeConversation}

// LongestTrace is how far apart the spans of one trace are looked for by default.
const LongestTrace = 6 * time.Hour

const (
	maxSegments = 5
	// defaultTimeout ends a stuck run before three hourly buckets have gone unwatched.
	defaultTimeout = 2 * time.Hour
)

// Monitor is one file in monitors/, with its defaults filled in.
type Monitor struct {
	Name        string    `toml:"name"`
	Description string    `toml:"description"`
	Agent       string    `toml:"agent"`
	Scope       string    `toml:"scope"`
	Bucket      string    `toml:"bucket"`
	Timezone    string    `toml:"timezone"`
	Wait        *Duration `toml:"wait"`
	Lookback    *Duration `toml:"lookback"`
	MaxDuration *Duration `toml:"max_duration"`
	Schedule    Schedule  `toml:"schedule"`
	Timeout     *Duration `toml:"timeout"`
	Learn       bool      `toml:"learn"`
	Filters     []Filter  `toml:"filters"`
	Segments    []Segment `toml:"segments"`
	Sample      Sample    `toml:"sample"`
	Budget      Budget    `toml:"budget"`
	Redact      Redact    `toml:"redact"`
	Judges      []Judge   `toml:"judge"`
	Checks      []Check   `toml:"check"`
	Alerts      []Alert   `toml:"alert"`
	Notification
	Exports

	File       string // relative to the project
	Definition string // the file's text
	Calendar   bucket.Calendar
}

// Parse reads a monitor's file. It returns nil if the file is not TOML, and
// otherwise a monitor, which is fit to run only if no problem was added.
func Parse(file string, text []byte, problems *Problems) *Monitor {
	m := &Monitor{
		Name:  strings.TrimSuffix(path.Base(file), path.Ext(file)),
		Scope: ScopeSpan, Bucket: "hour", Timezone: "UTC",
		Sample: Sample{Max: defaultSampleMax}, Learn: true, Notification: Notification{NotifyFailures: true},
		File: file,
	}
	at := problems.In(file)
	decoded, ok := Decode(text, m, at)
	if !ok {
		return nil
	}
	m.Definition = decoded
	m.validate(at)
	return m
}

func (m *Monitor) validate(at Place) {
	checkName(m.Name, at.Key("name"))
	if m.Agent == "" {
		at.Key("agent").Errorf("is required: a name under [agents] in assay.toml, or one given to `assay load --agent`")
	}
	at.Key("scope").OneOf(&m.Scope, Scopes...)
	m.validateTimes(at)
	for i := range m.Filters {
		m.Filters[i].validate(m, at.Key("filters").Index(i))
	}
	if len(m.Segments) > maxSegments {
		at.Key("segments").Errorf("has %d entries; the limit is %d", len(m.Segments), maxSegments)
	}
	validateEach(m, m.Segments, map[string]bool{}, at.Key("segments"))
	m.Sample.validate(at.Key("sample"))
	m.Budget.validate(at.Key("budget"))
	if len(m.Judges)+len(m.Checks) == 0 {
		at.Errorf("has nothing to evaluate; add a [[judge]] or a [[check]]")
	}
	evaluators := map[string]bool{}
	validateEach(m, m.Judges, evaluators, at.Key("judge"))
	validateEach(m, m.Checks, evaluators, at.Key("check"))
	validateEach(m, m.Alerts, map[string]bool{}, at.Key("alert"))
	m.Notification.validate(at)
	m.Exports.validate(at)
}

func (m *Monitor) validateTimes(at Place) {
	wait := 15 * time.Minute
	longest := LongestTrace
	if m.Scope == ScopeConversation {
		wait = time.Hour
		longest = 7 * 24 * time.Hour
	}
	m.Wait = cmp.Or(m.Wait, &Duration{wait})
	m.MaxDuration = cmp.Or(m.MaxDuration, &Duration{longest})
	if m.MaxDuration.Duration < time.Second {
		at.Key("max_duration").Errorf("must be at least a second")
	}
	m.Timeout = cmp.Or(m.Timeout, &Duration{defaultTimeout})
	if m.Timeout.Duration < time.Second {
		at.Key("timeout").Errorf("must be at least a second")
	}
	at.Key("bucket").OneOf(&m.Bucket, "hour", "day")
	lookback := 24 * time.Hour
	if m.Bucket == "day" {
		lookback *= 2 // or a daily run would come just too late ever to see a bucket again
	}
	m.Lookback = cmp.Or(m.Lookback, &Duration{lookback})
	zone, err := bucket.LoadZone(m.Timezone)
	if err != nil {
		at.Key("timezone").Errorf("%v", err)
		zone = time.UTC
	}
	m.Calendar = bucket.Calendar{Daily: m.Bucket == "day", Zone: zone}
	m.Schedule.validate(zone, at.Key("schedule"))
}

// entry is a named table in one of a monitor's lists.
type entry[T any] interface {
	*T
	// validate fills in defaults and returns the entry's name.
	validate(m *Monitor, at Place) string
}

func validateEach[T any, E entry[T]](m *Monitor, entries []T, taken map[string]bool, at Place) {
	for i := range entries {
		name := E(&entries[i]).validate(m, at.Index(i))
		if taken[name] && name != "" {
			at.Index(i).Key("name").Errorf("%q is used twice; give each its own name", name)
		}
		taken[name] = true
	}
}

var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_. -]{0,99}$`)

// checkName holds a name to what is safe in a URL's path, a command line and a column.
func checkName(name string, at Place) {
	if name == "" {
		at.Errorf("is required")
	} else if !plainName.MatchString(name) {
		at.Errorf("%q cannot be a name; use at most 100 letters, digits, spaces, dots, dashes and underscores", name)
	}
}

// EvaluatorNames names the monitor's judges, then its checks.
func (m *Monitor) EvaluatorNames() []string {
	var names []string
	for _, judge := range m.Judges {
		names = append(names, judge.Name)
	}
	for _, check := range m.Checks {
		names = append(names, check.Name)
	}
	return names
}

// Judge finds a judge by name, or returns nil.
func (m *Monitor) Judge(name string) *Judge {
	if i := slices.IndexFunc(m.Judges, func(j Judge) bool { return j.Name == name }); i >= 0 {
		return &m.Judges[i]
	}
	return nil
}

// Check finds a check by name, or returns nil.
func (m *Monitor) Check(name string) *Check {
	if i := slices.IndexFunc(m.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return &m.Checks[i]
	}
	return nil
}

// Remembered is as much of a monitor as some text gives, whatever its mistakes.
func Remembered(name, text string) *Monitor {
	m := cmp.Or(Parse(name+".toml", []byte(text), new(Problems)), &Monitor{})
	m.Name = name
	return m
}

// TellsFailures tells whether channels hear when the monitor cannot do its job.
func (m *Monitor) TellsFailures() bool { return m.NotifyFailures && len(m.Notify) > 0 }
