package pages

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/internal/server/web"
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

// connections is the page, and the last checkup that it shows.
type connections struct {
	last atomic.Pointer[checkup]
}

func (c *connections) page(r *web.Request) error {
	if err := r.Query().Err(); err != nil {
		return err
	}
	return render(r, "connections", "Connections", connectionsView{r.Scheduler.Problems(), c.last.Load(), listConnections(r.Project)})
}

func (c *connections) check(r *web.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), longestCheckup)
	defer cancel()
	findings := r.Service.Examine(ctx, r.Project)
	if r.Context().Err() == nil {
		c.last.Store(&checkup{r.Service.Clock.Now(), findings})
	}
	return r.Redirect("/connections")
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
		list = append(list, connection{"Model", name, strings.TrimSuffix(model.Provider+": "+model.Model+", at "+HostOf(model.BaseURL), ", at ")})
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
	return HostOf(address)
}

// HostOf leaves out every part of an address that can hold a secret. An unescaped
// password can pass for the host, and then leaves its @ in what follows.
func HostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return ""
	}
	return parsed.Host
}
