package pages

import (
	"net/url"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
)

func monitorURL(name string) string { return "/monitors/" + url.PathEscape(name) }

func AlertURL(id string) string { return "/alerts/" + url.PathEscape(id) }

func UnitURL(score results.Score) string {
	return web.Link("/unit", "monitor", score.Monitor, "bucket", web.Stamp(score.BucketStart), "id", score.UnitID)
}

// scoresURL opens the worst scores that a filter chooses.
func scoresURL(f results.ScoreFilter) string {
	pairs := []string{"monitor", f.Monitor, "evaluator", f.Evaluator, "segment", f.Segment, "outcome", f.Outcome,
		"from", web.Stamp(f.Range.Start), "to", web.Stamp(f.Range.End), "order", "worst"}
	if f.Min != nil && f.Max != nil {
		pairs = append(pairs, "min", web.Exact(*f.Min), "max", web.Exact(*f.Max))
	}
	return web.Link("/scores", pairs...)
}
