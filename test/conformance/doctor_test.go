package conformance

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

func projectOf(t *testing.T, settings string) *config.Project {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "assay.toml"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := config.Load(config.Options{Dir: dir})
	if err != nil || p.Problems() != nil {
		t.Fatal(err, p.Problems())
	}
	return p
}

// examine gives each finding that is not ok as one line.
func examine(t *testing.T, p *config.Project, s *store.Store) (lines []string) {
	for _, f := range doctor.Examine(t.Context(), p, connectedTo(p, s)) {
		if f.Status != doctor.StatusOK {
			lines = append(lines, f.Status+" "+f.Kind+" "+f.Subject+": "+f.Detail)
		}
	}
	return lines
}

func TestTheSuggestedIndexMendsASlowSource(t *testing.T) {
	t.Parallel()
	const rows = "select n as span_id, timestamptz '2026-01-01' + n * interval '1 minute' as at, 1767225600 + 60 * n as epoch, 'A' as output from generate_series(1, 60000) n"
	const plain = "create table S.calls as " + rows
	for name, c := range map[string]struct{ setUp, agent string }{
		"table": {plain, "table = 'S.calls'\ncolumns.start_time = 'at'"},
		"epoch": {plain, "table = 'S.calls'\ncolumns.start_time = 'to_timestamp(epoch / 1.0)'"},
		"view":  {plain + "; create view S.renamed as select span_id, at as start_time, output from S.calls", "table = 'S.renamed'"},
		"join": {plain + "; create table S.teams as select 1 as id, 'x' as name",
			"query = 'select c.span_id, c.at as start_time, c.output, t.name from S.calls c join S.teams t on t.id = least(c.span_id, 1)'"},
		"partitions": {`create table S.calls (span_id int, at timestamptz, epoch int, output text) partition by range (at);
			create table S.calls_2026 partition of S.calls default; insert into S.calls ` + rows, "table = 'S.calls'\ncolumns.start_time = 'at'"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.Postgres.Store(t)
			named := strings.NewReplacer("S.", s.Schema+".").Replace
			run := func(script string) {
				t.Helper()
				for statement := range strings.SplitSeq(named(script+"; analyze S.calls"), ";") {
					if err := s.Database().Exec(t.Context(), statement); err != nil {
						t.Fatal(statement, err)
					}
				}
			}
			p := projectOf(t, named("[agents.a]\n"+c.agent))
			advice := func() (advice []string) {
				for _, f := range doctor.Examine(t.Context(), p, connectedTo(p, s)) {
					if f.Status != doctor.StatusOK {
						advice = append(advice, cmp.Or(f.Advice, f.Detail))
					}
				}
				return advice
			}
			run(c.setUp)
			before := advice()
			if len(before) != 1 {
				t.Fatalf("got %q, want an index", before)
			}
			run(before[0])
			if advice() != nil {
				t.Errorf("after %s there is still %q", before[0], advice())
			}
		})
	}
}

func TestAWarehouseThatStopsAfterItWasOpenedFails(t *testing.T) {
	testenv.SkipIfShort(t, "starts a Postgres server")
	t.Parallel()
	server, err := testutil.StartPostgres("fsync=off")
	if errors.Is(err, testutil.ErrNoPostgres) {
		testenv.Missing(t, "Postgres")
	} else if err != nil {
		t.Fatal(err)
	}
	s := testutil.Postgres.StoreAt(t, dialects.Options{URL: server.URL, Schema: "assay"})
	p := projectOf(t, "warehouse.url = '"+server.URL+"'")
	before := examine(t, p, s)
	server.Remove()
	if before != nil {
		t.Fatalf("while it runs: %q", before)
	}
	after := examine(t, p, s)
	if len(after) != 1 || !strings.HasPrefix(after[0], "failed warehouse postgres") {
		t.Errorf("once it has stopped: %q", after)
	}
}

func TestWhatAMonitorCannotSeeOrTellIsNamed(t *testing.T) {
	t.Parallel()
	const definition = `agent = "a"
schedule = "@hourly"
filters = [{ sql = "{{Attributes.tier}} = 'model' -- expected" }]
check = [{ name = "cheap", type = "sql", sql = "total_tokens < 100 and output <> ''" }]
alert = { op = "anomalous" }`
	want := []string{
		`warning agent a: has statuses that are neither ok nor error, and so never count as errors: "pending"`,
		"warning monitor m: none of the newest spans has attributes.tier (read by filters[0]) or total_tokens (read by the check cheap)",
		"warning monitor m: runs on a schedule and tells nobody, since it has no notify",
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		p := projectOf(t, `agents.a.query = "select 's' as span_id, '2026-03-02' as start_time, 'A' as output, 'pending' as status"`)
		var problems monitors.Problems
		p.Monitors = append(p.Monitors, p.Parse("monitors/m.toml", []byte(definition), &problems))
		if got := examine(t, p, backend.Store(t)); !slices.Equal(got, want) || problems != nil {
			t.Errorf("got %q, %v", got, problems)
		}
	})
}

func connectedTo(p *config.Project, s *store.Store) func(func(doctor.Connected) error) error {
	return func(use func(doctor.Connected) error) error {
		return use(doctor.Connected{Store: s, Sources: source.Set{Project: p, Warehouse: s}})
	}
}

func TestAMappingThatSomeRowsDoNotFitIsAWarning(t *testing.T) {
	t.Parallel()
	p := projectOf(t, `[agents.a]
query = "select * from (values ('s', '2026-03-02', 'A', 'n/a'), ('t', 'never', 'A', '1')) v(span_id, created, output, tokens)"
columns = { start_time = "created", prompt_tokens = "tokens" }`)
	got := strings.Join(examine(t, p, testutil.DuckDB.Store(t)), "\n")
	for _, want := range []string{
		`warning agent a: agents.a.columns.prompt_tokens = "tokens" is not a number in 1 row`,
		`warning agent a: agents.a.columns.start_time = "created" cannot be read from some rows, which are not spans`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("nothing says %q:\n%s", want, got)
		}
	}
}
