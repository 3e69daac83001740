package server

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/monitors"
)

// query reads parameters and gathers what is wrong with them. An empty one is absent, as forms send it.
type query struct {
	values   url.Values
	known    []string
	mistakes []string
}

func (r *request) query() *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &query{values: values}
	if err != nil {
		q.wrong("the query string", "cannot be read: %v", err)
	}
	return q
}

func (r *request) form() *query { return &query{values: r.PostForm} }

func (q *query) wrong(name, format string, args ...any) {
	q.mistakes = append(q.mistakes, name+" "+fmt.Sprintf(format, args...))
}

// err also refuses the parameters that nothing asked for: a mistyped filter would otherwise show the wrong rows.
func (q *query) err() error {
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		switch {
		case slices.Contains(q.known, name), strings.HasPrefix(name, "utm_"): // mail and chat add those to links
		case q.known == nil:
			q.wrong(strconv.Quote(name), "is not a parameter; this address takes none")
		default:
			q.wrong(strconv.Quote(name), "is not a parameter; %s", monitors.Suggest(name, q.known))
		}
	}
	if q.mistakes == nil {
		return nil
	}
	return refuse(http.StatusBadRequest, strings.Join(q.mistakes, "\n"))
}

const longestParameter = 4000

func (q *query) text(name string) string {
	text := q.longText(name)
	if len(text) > longestParameter {
		q.wrong(name, "is longer than %d bytes", longestParameter)
		return ""
	}
	return text
}

func (q *query) longText(name string) string {
	q.known = append(q.known, name)
	if len(q.values[name]) > 1 {
		q.wrong(name, "is given more than once")
	}
	return strings.ReplaceAll(q.values.Get(name), "\r\n", "\n") // browsers send every line end as CRLF
}

func (q *query) required(name string) string {
	text := q.text(name)
	if text == "" {
		q.wrong(name, "is required")
	}
	return text
}

// choice returns one of the allowed values, or "".
func (q *query) choice(name string, allowed ...string) string {
	text := strings.TrimSpace(q.text(name))
	if i := slices.IndexFunc(allowed, func(value string) bool { return strings.EqualFold(value, text) }); i >= 0 {
		return allowed[i]
	}
	if text != "" {
		q.wrong(name, "cannot be %q; %s", text, monitors.Suggest(text, allowed))
	}
	return ""
}

func (q *query) integer(name string, fallback, least, most int) int {
	text := q.text(name)
	value, err := strconv.Atoi(text)
	if err == nil && value >= least && value <= most {
		return value
	}
	if text != "" {
		q.wrong(name, "must be a whole number from %d to %d, not %q", least, most, text)
	}
	return fallback
}

func (q *query) number(name string) *float64 {
	text := q.text(name)
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && math.Abs(value) < 1e18 {
		return &value
	}
	if text != "" {
		q.wrong(name, "must be a number such as 3 or 0.5, not %q", text)
	}
	return nil
}

// time returns the zero time for a parameter that is absent.
func (q *query) time(name string, zone *time.Location) time.Time {
	text := q.text(name)
	if text == "" {
		return time.Time{}
	}
	instant, err := bucket.ParseTime(text, zone)
	if space := strings.LastIndex(text, " "); err != nil && space > 0 { // an offset's + that was not escaped
		if retried, retryErr := bucket.ParseTime(text[:space]+"+"+text[space+1:], zone); retryErr == nil {
			instant = retried
			err = nil
		}
	}
	if err != nil {
		q.wrong(name+":", "%v", err)
	} else if instant.Year() < 1970 || instant.Year() > 2200 {
		q.wrong(name, "must be in the years 1970 to 2200")
	}
	return instant
}

// bucket reads the start of one bucket.
func (q *query) bucket() time.Time {
	if q.values.Get("bucket") == "" {
		q.wrong("bucket", "is required")
	}
	return q.time("bucket", time.UTC)
}
