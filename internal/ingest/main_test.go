package ingest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

func TestMain(m *testing.M) {
	outbound.FirstWait = time.Millisecond
	os.Exit(testenv.Main(m))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func decode(text string, options Options) (spans []trace.Span, err error) {
	if options.Agent == "" {
		options.Agent = "a"
	}
	err = newDecoder(options, func(span *trace.Span) error {
		spans = append(spans, *span)
		return nil
	}).file(context.Background(), strings.NewReader(text))
	slices.SortStableFunc(spans, func(a, b trace.Span) int { return a.StartTime.Compare(b.StartTime) })
	return spans, err
}

func decodeFile(t testing.TB, path string, options Options) []trace.Span {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	spans, err := decode(string(content), options)
	check(t, err)
	return spans
}

func newLoader(s *store.Store, agent string) *Loader {
	return &Loader{Options: Options{Agent: agent}, Store: s, Settings: new(monitors.Settings)}
}

// mustLoad fails the test if any source does.
func mustLoad(t testing.TB, l *Loader, sources ...string) Summary {
	t.Helper()
	summary, err := l.Load(t.Context(), sources)
	if err != nil || len(summary.Failed) > 0 {
		t.Fatal(err, summary.Failed)
	}
	return summary
}

// table is a query's rows, each with its values between bars. SPANS stands for the spans table.
func table(t testing.TB, s *store.Store, query string) (lines []string) {
	t.Helper()
	check(t, s.Database().Each(t.Context(), strings.ReplaceAll(query, "SPANS", s.Schema+".spans"), func(rows *sqlx.Rows) error {
		values, err := rows.SliceScan()
		texts := make([]string, len(values))
		for i, value := range values {
			if instant, ok := value.(time.Time); ok {
				value = instant.UTC().Format(time.RFC3339Nano)
			}
			texts[i] = fmt.Sprint(value)
		}
		lines = append(lines, strings.Join(texts, "|"))
		return err
	}))
	return lines
}

func expect(t testing.TB, s *store.Store, query string, want ...string) {
	t.Helper()
	if got := table(t, s, query); !slices.Equal(got, want) {
		t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}
