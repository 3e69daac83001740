package web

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
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

// Query reads parameters and gathers what is wrong with them. An empty one is absent, as forms send it.
type Query struct {
	Values   url.Values
	known    []string
	mistakes []string
}

func (r *Request) Query() *Query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	q := &Query{Values: values}
	if err != nil {
		q.Wrong("the query string", "cannot be read: %v", err)
	}
	return q
}

func (r *Request) Form() *Query { return &Query{Values: r.PostForm} }

func (q *Query) Wrong(name, format string, args ...any) {
	q.mistakes = append(q.mistakes, name+" "+fmt.Sprintf(format, args...))
}

// Err also refuses the parameters that nothing asked for: a mistyped filter would otherwise show the wrong rows.
func (q *Query) Err() error {
	for _, name := range slices.Sorted(maps.Keys(q.Values)) {
		switch {
		case slices.Contains(q.known, name), strings.HasPrefix(name, "utm_"): // mail and chat add those to links
		case q.known == nil:
			q.Wrong(strconv.Quote(name), "is not a parameter; this address takes none")
		default:
			q.Wrong(strconv.Quote(name), "is not a parameter; %s", monitors.Suggest(name, q.known))
		}
	}
	if q.mistakes == nil {
		return nil
	}
	return Refuse(http.StatusBadRequest, strings.Join(q.mistakes, "\n"))
}

const longestParameter = 4000

func (q *Query) Text(name string) string {
	text := q.LongText(name)
	if len(text) > longestParameter {
		q.Wrong(name, "is longer than %d bytes", longestParameter)
		return ""
	}
	return text
}

func (q *Query) LongText(name string) string {
	q.known = append(q.known, name)
	if len(q.Values[name]) > 1 {
		q.Wrong(name, "is given more than once")
	}
	return strings.ReplaceAll(q.Values.Get(name), "\r\n", "\n") // browsers send every line end as CRLF
}

func (q *Query) Required(name string) string {
	text := q.Text(name)
	if text == "" {
		q.Wrong(name, "is required")
	}
	return text
}

// Choice returns one of the allowed values, or "".
func (q *Query) Choice(name string, allowed ...string) string {
	text := strings.TrimSpace(q.Text(name))
	if i := slices.IndexFunc(allowed, func(value string) bool { return strings.EqualFold(value, text) }); i >= 0 {
		return allowed[i]
	}
	if text != "" {
		q.Wrong(name, "cannot be %q; %s", text, monitors.Suggest(text, allowed))
	}
	return ""
}

func (q *Query) Integer(name string, fallback, least, most int) int {
	text := q.Text(name)
	value, err := strconv.Atoi(text)
	if err == nil && value >= least && value <= most {
		return value
	}
	if text != "" {
		q.Wrong(name, "must be a whole number from %d to %d, not %q", least, most, text)
	}
	return fallback
}

func (q *Query) number(name string) *float64 {
	text := q.Text(name)
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err == nil && math.Abs(value) < 1e18 {
		return &value
	}
	if text != "" {
		q.Wrong(name, "must be a number such as 3 or 0.5, not %q", text)
	}
	return nil
}

// Time returns the zero time for a parameter that is absent.
func (q *Query) Time(name string, zone *time.Location) time.Time {
	text := q.Text(name)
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
		q.Wrong(name+":", "%v", err)
	} else if instant.Year() < 1970 || instant.Year() > 2200 {
		q.Wrong(name, "must be in the years 1970 to 2200")
	}
	return instant
}

// Bucket reads the start of one bucket.
func (q *Query) Bucket() time.Time {
	if q.Values.Get("bucket") == "" {
		q.Wrong("bucket", "is required")
	}
	return q.Time("bucket", time.UTC)
}

func (q *Query) AlertQuery() service.AlertQuery {
	return service.AlertQuery{Monitor: q.Text("monitor"), State: q.Choice("state", service.AlertStates...)}
}
