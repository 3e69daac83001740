package monitors

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// SettingsFile is the name of a project's settings.
const SettingsFile = "assay.toml"

// Settings is assay.toml, with one environment laid over it.
type Settings struct {
	Warehouse Warehouse           `toml:"warehouse"`
	Sources   map[string]*Source  `toml:"sources"`
	Agents    map[string]*Agent   `toml:"agents"`
	Models    map[string]*Model   `toml:"models"`
	Channels  map[string]*Channel `toml:"channels"`
	Audiences map[string][]string `toml:"audiences"`
	Budget    Budget              `toml:"budget"`
	Redact    Redact              `toml:"redact"`
	Server    Server              `toml:"server"`
	Langfuse  Langfuse            `toml:"langfuse"`

	unset   Problems // the values that name a variable that is not set
	secrets []string
}

// Warehouse is the [warehouse] table.
type Warehouse struct {
	URL    string `toml:"url" secret:"true"`
	Schema string `toml:"schema"`
	// Retention is how long verdicts and scores are kept; nil is for ever.
	Retention *Duration `toml:"retention"`
	// StatementTimeout is how long to wait for one statement; nil is the default.
	StatementTimeout *Duration `toml:"statement_timeout"`
}

// ParseSettings reads assay.toml, which may be empty, under an environment,
// which may be "". Variables are read with lookup.
func ParseSettings(text []byte, environment string, lookup func(string) (string, bool), problems *Problems) *Settings {
	file := struct {
		Settings
		Environments map[string]Value `toml:"env"`
	}{Settings: Settings{Warehouse: Warehouse{URL: "duckdb:warehouse.duckdb", Schema: "assay"}}}
	at := problems.In(SettingsFile)
	s := &file.Settings
	if _, ok := Decode(text, &file, at); !ok {
		return s
	}
	names := slices.Sorted(maps.Keys(file.Environments))
	for _, name := range names {
		target := &Settings{}
		if name == environment {
			target = s
			s.yieldSources(file.Environments[name])
		}
		file.Environments[name].Decode(target, at.Key("env").Key(name))
	}
	if environment != "" && !slices.Contains(names, environment) {
		at.Key("env").Unknown("environment", environment, names)
	}
	s.expand(lookup)
	if schema, _ := lookup("ASSAY_SCHEMA"); schema != "" {
		s.Warehouse.Schema = schema
	}
	s.validate(at)
	return s
}

// yieldSources lets an environment read from a table an agent that is otherwise read from files.
func (s *Settings) yieldSources(environment Value) {
	var overlay Settings
	environment.Decode(&overlay, new(Problems).In(""))
	for name, agent := range overlay.Agents {
		if base := s.Agents[name]; base != nil && !agent.Loaded() {
			base.Table = nil
			base.Query = nil
			base.Files = ""
		}
	}
}

// shortestRetention outlasts a batch job and a day's budget, which both rest on the verdict log.
const shortestRetention = 7 * 24 * time.Hour

var schemaName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)

func (s *Settings) validate(at Place) {
	var found Problems
	in := found.In(at.file)
	s.Warehouse.Schema = strings.ToLower(s.Warehouse.Schema)
	if !schemaName.MatchString(s.Warehouse.Schema) {
		in.Key("warehouse").Key("schema").Errorf("must be a plain name: at most 63 letters, digits and underscores")
	}
	if s.Warehouse.Retention != nil && s.Warehouse.Retention.Duration < shortestRetention {
		in.Key("warehouse").Key("retention").Errorf(`must be at least "7d"`)
	}
	checkStatementTimeout(s.Warehouse.StatementTimeout, in.Key("warehouse"))
	sources := slices.Sorted(maps.Keys(s.Sources))
	for _, name := range sources {
		s.Sources[name].validate(in.Key("sources").Key(name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		s.Agents[name].Name = name
		s.Agents[name].validate(sources, in.Key("agents").Key(name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		s.Models[name].validate(in.Key("models").Key(name))
	}
	channels := slices.Sorted(maps.Keys(s.Channels))
	for _, name := range channels {
		s.Channels[name].validate(in.Key("channels").Key(name))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Audiences)) {
		for i, member := range s.Audiences[name] {
			if s.Channels[member] == nil {
				in.Key("audiences").Key(name).Index(i).Unknown("channel", member, channels)
			}
		}
	}
	s.Budget.validate(in.Key("budget"))
	s.Budget.CallsPerRun = cmp.Or(s.Budget.CallsPerRun, new(DefaultCallsPerRun))
	s.Server.validate(in.Key("server"))
	s.Langfuse.validate(in.Key("langfuse"))

	// A value that waits for a variable is not wrong until it is used.
	for _, problem := range found {
		if s.Unset(problem.Place) == nil {
			Place{at.problems, at.file, problem.Place}.Errorf("%s", problem.Message)
		}
	}
}

// Unset returns the problems at or under a path, such as "models.default",
// whose values name a variable that is not set. Call it before using them.
func (s *Settings) Unset(path string) error {
	return slices.DeleteFunc(slices.Clone(s.unset), func(p Problem) bool {
		rest, under := strings.CutPrefix(p.Place, path)
		return !under || rest != "" && rest[0] != '.' && rest[0] != '['
	}).Err()
}

// Agent returns an agent, ready to use. One that is not listed is a loaded one.
func (s *Settings) Agent(name string) (*Agent, error) {
	return cmp.Or(s.Agents[name], &Agent{Name: name, Format: FormatColumns}), s.Unset("agents." + name)
}

// Model returns a model, ready to use.
func (s *Settings) Model(name string) (*Model, error) { return ready(s, "model", s.Models, name) }

// Channel returns a channel, ready to use.
func (s *Settings) Channel(name string) (*Channel, error) {
	return ready(s, "channel", s.Channels, name)
}

func ready[T any](s *Settings, what string, tables map[string]*T, name string) (*T, error) {
	if tables[name] == nil {
		message := fmt.Sprintf("unknown %s %q; %s", what, name, Suggest(name, slices.Sorted(maps.Keys(tables))))
		return nil, Problems{{File: SettingsFile, Place: what + "s", Message: message}}
	}
	return tables[name], s.Unset(what + "s." + name)
}

// CheckAgainst reports what a monitor names that the settings lack.
func (m *Monitor) CheckAgainst(s *Settings, problems *Problems) {
	m.checkRecipients(s, problems.In(m.File))
}
