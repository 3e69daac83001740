package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/export"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/monitors"
)

// langfuseBatch is how many scores go in one request.
const langfuseBatch = 250

type langfuseEvent struct {
	Timestamp time.Time
	Body      langfuseScore
}

type langfuseScore struct {
	ID, Name, TraceID, ObservationID, Comment string
	Value                                     float64
}

// fakeLangfuse takes scores.
type fakeLangfuse struct {
	received int
	scores   map[string]langfuseScore // by id, name and date, as Langfuse keeps them
	failures []string                 // of the next requests
}

func (f *fakeLangfuse) start(t *testing.T) *monitors.Settings {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.scores = map[string]langfuseScore{}
	return &monitors.Settings{Langfuse: monitors.Langfuse{URL: server.URL, PublicKey: "pk", SecretKey: "sk"}}
}

func (f *fakeLangfuse) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	failure := ""
	if len(f.failures) > 0 {
		failure = f.failures[0]
		f.failures = f.failures[1:]
	}
	public, secret, _ := r.BasicAuth()
	code, _ := strconv.Atoi(failure)
	switch {
	case public != "pk" || secret != "sk":
		w.WriteHeader(http.StatusUnauthorized)
	case code != 0:
		w.WriteHeader(code)
	case r.URL.Path == "/api/public/ingestion":
		f.ingest(w, r, failure)
	default:
		http.NotFound(w, r)
	}
}

func (f *fakeLangfuse) ingest(w http.ResponseWriter, r *http.Request, failure string) {
	var request struct{ Batch []langfuseEvent }
	_ = json.NewDecoder(r.Body).Decode(&request)
	problems := ""
	if failure == "one of the batch" {
		request.Batch = request.Batch[1:]
		problems = `{"id":"x","status":500}`
	}
	for _, event := range request.Batch {
		f.received++
		f.scores[event.Body.ID+event.Body.Name+event.Timestamp.Format(time.DateOnly)] = event.Body
	}
	if failure == "the reply" {
		w.WriteHeader(http.StatusGatewayTimeout)
		return
	}
	w.WriteHeader(http.StatusMultiStatus)
	fmt.Fprintf(w, `{"successes":[],"errors":[%s]}`, problems)
}

func TestScoresReachLangfuseOnceWhateverFails(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		fake := new(fakeLangfuse)
		s := backend.Store(t)
		settings := fake.start(t)
		m := &monitors.Monitor{Name: "m", Scope: monitors.ScopeSpan, Exports: monitors.Exports{Export: []string{monitors.ExportLangfuse}}}
		m.Redact.Kinds = monitors.PersonalData
		const units = langfuseBatch + 10
		scoredAt := time.Now()
		exec := func(statement string) {
			if err := s.Database().Exec(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		}
		publish := func(firstValue int) { // as a run does when a bucket has changed
			exec("delete from " + s.Schema + ".scores")
			scoredAt = scoredAt.Add(time.Second)
			values := []string{fmt.Sprintf("('s0', 'ok', %d), ('failed', 'error', null)", firstValue)}
			for i := 1; i < units; i++ {
				values = append(values, fmt.Sprintf("('s%d', 'ok', 4)", i))
			}
			exec(fmt.Sprintf(`insert into %s.scores (monitor, evaluator, bucket_start, unit_id, version, segment, unit_time, trace_id, span_id, status, value, weight, reasoning, run_id, scored_at)
				select 'm', 'tone', %[2]s, 't/' || id, 'v', '*', %[2]s, 't', id, outcome, score, 1, 'Polite to ann@example.com.', 'r', %[3]s from (values %[4]s) v (id, outcome, score)`,
				s.Schema, s.Warehouse.Time(time.Unix(1772445600, 0)), s.Warehouse.Time(scoredAt), strings.Join(values, ", ")))
		}
		send := func(wantSent int, fails bool, failures ...string) {
			t.Helper()
			fake.failures = failures
			if sent, err := export.Scores(t.Context(), s, settings, m); sent != wantSent || (err != nil) != fails {
				t.Fatalf("sent %d, %v; want %d", sent, err, wantSent)
			}
		}
		publish(1)
		send(0, true, "503", "503", "503", "503", "503")
		send(langfuseBatch, true, "the reply", "", "one of the batch")
		send(10, false)
		fake.received = 0
		for _, c := range []struct{ value, sent int }{{1, 0}, {2, 1}, {1, 1}, {1, 0}} {
			publish(c.value)
			send(c.sent, false)
		}
		sum := 0.0
		for _, score := range fake.scores {
			sum += score.Value
			if score.Name != "m/tone" || score.TraceID != "t" || score.ObservationID == "" || score.Comment != "Polite to [masked email]." {
				t.Fatalf("Langfuse has %+v", score)
			}
		}
		if len(fake.scores) != units || sum != 4*units-3 || fake.received != 2 {
			t.Errorf("Langfuse has %d scores that add up to %v, and was sent %d more", len(fake.scores), sum, fake.received)
		}
	})
}
