package pages

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	decimal "golang.org/x/text/number"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/server/web"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"count": web.Count[any], "plural": web.Plural[any],
		"number": optional(number), "percent": optional(percent), "dollars": optional(dollars),
		"stamp": web.Stamp, "when": when, "ago": ago, "indent": indent, "badge": badgeOf, "verdict": verdict,
		"monitorURL": monitorURL, "alertURL": AlertURL, "unitURL": UnitURL,
	}
}

// optional lets a template pass a number, or a pointer to one that may be nil.
func optional(format func(float64) string) func(any) string {
	return func(value any) string {
		if pointer, is := value.(*float64); is && pointer != nil {
			value = *pointer
		}
		if known, is := value.(float64); is {
			return format(known)
		}
		return "–"
	}
}

// number keeps three digits, or all before the point.
func number(value float64) string {
	if math.Abs(value) >= 100 {
		return message.NewPrinter(language.English).Sprintf("%.0f", value)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	return web.Exact(rounded)
}

// edge writes a limit in full, without the noise of floating point.
func edge(value float64) string {
	return message.NewPrinter(language.English).Sprint(decimal.Decimal(value, decimal.MaxFractionDigits(9)))
}

func percent(rate float64) string { return strings.Replace(prose.Percent(rate), ".0%", "%", 1) }

func dollars(amount float64) string {
	if amount > 0 && amount < 0.01 {
		return "$" + number(amount)
	}
	return message.NewPrinter(language.English).Sprintf("$%.2f", amount)
}

func when(instant time.Time, zone *time.Location) string {
	if time.Since(instant).Abs() > 300*web.Day {
		return instant.In(zone).Format("Jan 2, 2006, 15:04 MST")
	}
	return instant.In(zone).Format("Jan 2, 15:04 MST")
}

func ago(instant time.Time) string {
	switch since := time.Since(instant); {
	case since < 0:
		return "in " + lasting(-since)
	case since < time.Minute:
		return "just now"
	default:
		return lasting(since) + " ago"
	}
}

func lasting(length time.Duration) string {
	switch {
	case length < time.Hour:
		return fmt.Sprintf("%d min", max(1, int(length.Minutes())))
	case length < 2*web.Day:
		return web.Plural(int(length.Round(time.Hour).Hours()), "hour")
	}
	return web.Plural(int(length.Round(web.Day)/web.Day), "day")
}

func indent(document results.JSON) string {
	var out bytes.Buffer
	if json.Indent(&out, []byte(document), "", "  ") != nil {
		return string(document)
	}
	return out.String()
}

func capital(text string) string {
	return strings.ToUpper(text[:min(1, len(text))]) + strings.ReplaceAll(text[min(1, len(text)):], "_", " ")
}

// badge shows a state by its word and its icon, as well as its colour.
type badge struct{ Text, Tone, Icon string }

var badges = map[string]badge{
	"ok": {"OK", "good", "check"}, "healthy": {"", "good", "check"}, "passed": {"", "good", "check"}, "resolved": {"", "good", "check"},
	"open": {"", "bad", "warning"}, "alerting": {"", "bad", "warning"},
	"failed": {"", "bad", "cross"}, "failing": {"", "bad", "cross"}, "broken": {"", "bad", "cross"},
	"acknowledged": {"", "warn", "eye"}, "error": {"", "warn", "warning"}, "warning": {"", "warn", "warning"},
	"budget": {"At budget", "warn", "warning"}, "interrupted": {"", "warn", "warning"},
	"stalled": {"", "warn", "clock"}, "overdue": {"", "warn", "clock"}, "at budget": {"", "warn", "warning"}, "no data": {"", "warn", "dash"},
	"no file": {"", "warn", "dash"},
	"running": {"", "info", "play"}, "changed": {"", "info", "call"},
}

func badgeOf(state string) badge {
	b := badges[state]
	return badge{cmp.Or(b.Text, capital(state)), b.Tone, cmp.Or(b.Icon, "dash")}
}

func verdict(score results.Score) badge {
	if score.Status != results.StatusOK || score.Value == nil {
		return badgeOf(score.Status)
	}
	b := badge{"Pass", "good", "check"}
	if score.Passed != nil && !*score.Passed {
		b = badge{"Fail", "bad", "cross"}
	}
	b.Text += " · " + cmp.Or(string(score.Label), number(*score.Value))
	return b
}
