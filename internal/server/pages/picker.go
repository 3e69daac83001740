package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/monitors"
)

// picker is the judge that a page is about, among those of every monitor.
type picker struct {
	// Key is MONITOR/JUDGE; no name holds a slash.
	Key, Kind string
	Choices   []string
	Monitor   *config.Monitor
	Judge     *judge.Judge
}

// pick reads the parameter `judge`, which defaults to the first. It returns nil if the project has none.
func pick(r *web.Request, q *web.Query) (*picker, error) {
	p := &picker{Key: q.Text("judge")}
	for _, m := range r.Project.Monitors {
		for _, j := range m.PreparedJudges() {
			p.Choices = append(p.Choices, m.Name+"/"+j.Name())
		}
	}
	if p.Choices == nil && p.Key == "" && r.Method != http.MethodPost {
		return nil, nil
	}
	if p.Choices != nil {
		p.Key = cmp.Or(p.Key, p.Choices[0])
	}
	if !slices.Contains(p.Choices, p.Key) {
		return nil, web.Refuse(http.StatusNotFound, fmt.Sprintf("unknown judge %q; %s", p.Key, monitors.Suggest(p.Key, p.Choices)))
	}
	monitor, name, _ := strings.Cut(p.Key, "/")
	var err error
	p.Monitor, err = r.Monitor(monitor)
	if err != nil {
		return nil, err
	}
	p.Judge = p.Monitor.PreparedJudge(name)
	p.Kind = judgeKind(r.Project.Settings, p.Judge)
	return p, nil
}

// judgeKind names the model, so that a local rule is never taken for a language model.
func judgeKind(settings *monitors.Settings, j *judge.Judge) string {
	if model := settings.Models[j.Model()]; model != nil {
		return "judged by " + model.Model
	}
	return "judge"
}
