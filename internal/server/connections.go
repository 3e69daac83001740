package server

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/monitors"
)

const longestCheckup = 2 * time.Minute

// checkup is what the doctor last found. It is taken only when asked for, since it calls each model and wakes the warehouse.
type checkup struct {
	At       time.Time
	Findings []doctor.Finding
}

// connection is what the settings say of one, in words that hold no secret.
type connection struct{ Kind, Name, Detail string }

type connectionsView struct {
	Problems    monitors.Problems
	Checkup     *checkup
	Connections []connection
}

func (s *server) connectionsPage(r *request) error {
	if err := r.query().err(); err != nil {
		return err
	}
	return r.render("connections", "Connections", connectionsView{s.Scheduler.Problems(), s.checkup.Load(), listConnections(r.project)})
}

func (s *server) checkConnections(r *request) error {
	ctx, cancel := context.WithTimeout(r.Context(), longestCheckup)
	defer cancel()
	findings := s.Service.Examine(ctx, r.project)
	if r.Context().Err() == nil {
		s.checkup.Store(&checkup{time.Now(), findings})
	}
	return r.redirect("/connections")
}

func listConnections(p *config.Project) []connection {
	settings := p.Settings
	address, dialect, _ := p.Warehouse()
	list := []connection{{"Warehouse", dialect, strings.TrimPrefix(placeOf(address)+", schema "+settings.Warehouse.Schema, ", ")}}
	for _, name := range slices.Sorted(maps.Keys(settings.Sources)) {
		source := settings.Sources[name]
		list = append(list, connection{"Source", name, strings.TrimSuffix(source.Dialect()+": "+placeOf(source.URL), ": ")})
	}

	agents := slices.Collect(maps.Keys(settings.Agents))
	for _, m := range p.Monitors {
		agents = append(agents, m.Agent)
	}
	slices.Sort(agents)
	for _, name := range slices.Compact(agents) {
		agent, _ := settings.Agent(name)
		source := "spans that were loaded or received"
		switch {
		case agent.Table != nil:
			source = "a table, read in place"
		case agent.Query != nil:
			source = "a query"
		case agent.Files != "":
			source = "the files " + agent.Files
		}
		if agent.Source != "" {
			source += ", in " + agent.Source
		}
		list = append(list, connection{"Agent", name, source})
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Models)) {
		model := settings.Models[name]
		list = append(list, connection{"Model", name, strings.TrimSuffix(model.Provider+": "+model.Model+", at "+hostOf(model.BaseURL), ", at ")})
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Channels)) {
		list = append(list, connection{"Channel", name, settings.Channels[name].Type})
	}
	for i := range list {
		list[i].Detail = settings.Scrub(list[i].Detail)
	}
	return list
}

// placeOf is the file or the host of a database.
func placeOf(address string) string {
	if file, isFile := strings.CutPrefix(address, "duckdb:"); isFile {
		file, _, _ = strings.Cut(file, "?")
		return file
	}
	return hostOf(address)
}

// hostOf leaves out every part of an address that can hold a secret. An unescaped
// password can pass for the host, and then leaves its @ in what follows.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return ""
	}
	return parsed.Host
}
