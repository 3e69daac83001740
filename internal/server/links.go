package server

import (
	"maps"
	"net/url"
	"slices"

	"github.com/assay/assay/internal/results"
)

// link is a path with parameters, given as names and values. Empty ones are left out.
func link(path string, pairs ...string) string { return relink(&url.URL{Path: path}, pairs...) }

// relink is an address with some of its parameters replaced.
func relink(address *url.URL, pairs ...string) string {
	values := address.Query()
	changed := *address
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(values, func(_ string, given []string) bool { return given[0] == "" })
	changed.RawQuery = values.Encode()
	return changed.RequestURI()
}

func monitorURL(name string) string { return "/monitors/" + url.PathEscape(name) }

func alertURL(id string) string { return "/alerts/" + url.PathEscape(id) }

func unitURL(score results.Score) string {
	return link("/unit", "monitor", score.Monitor, "bucket", stamp(score.BucketStart), "id", score.UnitID)
}

// scoresURL opens the worst scores that a filter chooses.
func scoresURL(f results.ScoreFilter) string {
	pairs := []string{"monitor", f.Monitor, "evaluator", f.Evaluator, "segment", f.Segment, "outcome", f.Outcome,
		"from", stamp(f.Range.Start), "to", stamp(f.Range.End), "order", "worst"}
	if f.Min != nil && f.Max != nil {
		pairs = append(pairs, "min", exact(*f.Min), "max", exact(*f.Max))
	}
	return link("/scores", pairs...)
}
