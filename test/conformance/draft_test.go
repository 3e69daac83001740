package conformance

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/internal/scaffold"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/sql/compile"
)

// draftedAgent is made-up traffic, in which a call that fails has no output.
type draftedAgent struct {
	unitsPerDay, healthyDays int
	failing                  float64
	// okStatus and errorStatus are what its spans say; either may be nothing.
	okStatus, errorStatus string
}

// save stores the agent's spans of a stretch of time.
func (a draftedAgent) save(t *testing.T, s *store.Store, from, to time.Time, failing float64) {
	random := rand.New(rand.NewPCG(uint64(from.Unix()), uint64(a.unitsPerDay)))
	_, err := s.SaveSpans(t.Context(), func(yield func(*trace.Span, error) bool) {
		for at := from; at.Before(to); at = at.Add(24 * time.Hour / time.Duration(a.unitsPerDay)) {
			span := &trace.Span{Agent: "a", SpanID: fmt.Sprint(at.Unix()), StartTime: at, Model: "m", Status: a.okStatus, Output: new("An answer")}
			if random.Float64() < failing {
				span.Status = a.errorStatus
				span.Output = nil
			}
			if !yield(span, nil) {
				return
			}
		}
	})
	must(0, err)
}

func TestTheDraftAlertsOnAnOutageAtOnceAndNotOnAFewErrors(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	for name, a := range map[string]draftedAgent{
		"busy":                     {600, 14, 0.05, trace.StatusOK, trace.StatusError},
		"five a day":               {5, 180, 0.05, trace.StatusOK, trace.StatusError},
		"often fails":              {600, 14, 0.3, trace.StatusOK, trace.StatusError},
		"a status only for errors": {600, 7, 0.05, "", trace.StatusError},
		"no status":                {600, 7, 0.05, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.DuckDB.Store(t)
			p, err := config.Load(config.Options{Dir: t.TempDir()})
			must(0, err)
			sources := source.Set{Project: p, Warehouse: s}
			r := &runner.Runner{Project: p, Store: s, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)}
			start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
			outage := start.AddDate(0, 0, a.healthyDays)
			a.save(t, s, start, outage, a.failing)

			surveyed, err := doctor.Survey(t.Context(), sources, "a")
			must(0, err)
			drafted := &scaffold.Monitor{Agent: "a", Survey: &surveyed.Survey}
			must(0, drafted.FitErrors(t.Context(), sources))
			var problems monitors.Problems
			m := p.Parse("monitors/m.toml", []byte(drafted.TOML()), &problems)
			must(0, problems.Err())

			alertsBy := func(end time.Time) (count int) {
				_, err := r.Run(t.Context(), m, runner.Options{From: start, Now: end.Add(20 * time.Minute)})
				must(0, err)
				must(0, compile.ScanRow(t.Context(), s.Database(), "select count(*) from assay.alerts where alert = 'errors' and segment = '*'", &count))
				return count
			}
			if got := alertsBy(outage); got != 0 {
				t.Errorf("%d alerts while it was healthy, with\n%s", got, drafted.TOML())
			}
			oneBucketOn := outage.Add(time.Hour)
			if m.Calendar.Daily {
				oneBucketOn = outage.AddDate(0, 0, 1)
			}
			a.save(t, s, outage, oneBucketOn, 1)
			if got := alertsBy(oneBucketOn); got != 1 {
				t.Errorf("%d alerts after a bucket of errors, with\n%s", got, drafted.TOML())
			}
		})
	}
}
