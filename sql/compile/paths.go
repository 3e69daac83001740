package compile

import (
	"slices"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace"
)

// lookUp reads the text at a path in JSON.
func (s *Source) lookUp(json, spelled string) string {
	path, err := trace.ParsePath(spelled)
	if err != nil { // no user's path, which is validated, but a key that was found in the data
		return s.atKey(json, spelled)
	}
	if !slices.ContainsFunc(path, isIndex) {
		return s.atKey(json, path.Dotted())
	}
	// Some instrumentations flatten a list into keys, such as messages[0].content or messages.0.content.
	var places []string
	for _, key := range distinct([]string{spelled, path.Dotted()}) {
		places = append(places, s.dialect.JSONText(json, []string{key}))
	}
	return firstOf(append(places, s.follow(json, path)))
}

func isIndex(step trace.Step) bool { return step.Key == "" }

// follow reads the text at a path. A list is taken as text and parsed, since attributes often hold one as a string.
func (s *Source) follow(json string, path trace.Path) string {
	at := slices.IndexFunc(path, isIndex)
	switch {
	case len(path) == 0:
		return s.dialect.JSONText(json, nil)
	case at < 0:
		return s.atKey(json, path.Dotted())
	}
	list := s.dialect.ToJSON(s.follow(json, path[:at]), dialects.Text)
	return s.follow(s.dialect.Element(list, path[at].Index), path[at+1:])
}

// atKey reads a dotted key from JSON, however its dots are nested.
func (s *Source) atKey(json, key string) string {
	var places []string
	for _, path := range trace.KeyPaths(key) {
		places = append(places, s.dialect.JSONText(json, path))
	}
	return firstOf(places)
}

// firstOf is the first of some values that is not NULL.
func firstOf(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return "coalesce(" + strings.Join(values, ", ") + ")"
}

// splitColumn cuts a path in an agent's mapping into its column and the rest.
func splitColumn(spelled string) (column, rest string) {
	end := strings.IndexAny(spelled, ".[")
	if end < 0 {
		return spelled, ""
	}
	return spelled[:end], strings.TrimPrefix(spelled[end:], ".")
}
