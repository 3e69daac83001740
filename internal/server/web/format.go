package web

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

func Count[N any](n N) string { return message.NewPrinter(language.English).Sprintf("%d", n) }

func Plural[N any](n N, noun string) string {
	if Count(n) == "1" {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

func Exact(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func Stamp(instant time.Time) string { return instant.UTC().Format(time.RFC3339) }

// Link is a path with parameters, given as names and values. Empty ones are left out.
func Link(path string, pairs ...string) string { return Relink(&url.URL{Path: path}, pairs...) }

// Relink is an address with some of its parameters replaced.
func Relink(address *url.URL, pairs ...string) string {
	values := address.Query()
	changed := *address
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(values, func(_ string, given []string) bool { return given[0] == "" })
	changed.RawQuery = values.Encode()
	return changed.RequestURI()
}
