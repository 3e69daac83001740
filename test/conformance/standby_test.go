package conformance

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/runner"
	"github.com/assay/assay/sql/compile"
)

const jsonChecks = `
check = [
  { name = "valid", type = "json_valid" },
  { name = "keys", type = "json_keys", keys = ["a", "b.c", "list.1"] },
]`

// jsonTexts are those on which engines and parsers differ.
var jsonTexts = []string{
	`{"a": null, "b": {"c": 1}, "list": [0, null]}`, `{"a": 1, "b.c": 2, "list": {"1": 3}}`, `{"a": 1, "b": {"c": 1}, "list": [0]}`,
	` {"a": "\u0000", "b.c": "\\u0000", "list": [1, 2]} `, `null`, `"a"`, `-1.5e3`, `[1, 2,]`, `{"a": NaN}`, `{"a":`, `{hello}`, `sorry`, ``,
}

func TestEverySourceChecksJSONAsTheWarehouseDoes(t *testing.T) {
	t.Parallel()
	const outcomes = "select evaluator, unit_id, passed, reasoning from @.scores"
	outcomesOn := func(f *fixture) []string {
		for i, text := range jsonTexts {
			f.insert(reply(strconv.Itoa(i), "10:10", text))
		}
		f.runAt(f.monitor("m", jsonChecks), "12:00")
		f.expect("select evaluator, scored, passed_sum from @.metrics where population > 0", "valid|13|7", "keys|13|3")
		return f.rows(outcomes)
	}
	want := outcomesOn(newFixture(t, testutil.DuckDB))
	for _, version := range []int{testutil.OldPostgres, testutil.NewPostgres} {
		f, _ := onStandby(t, version)
		outcomesOn(f)
		f.expect(outcomes, want...)
	}
}

func TestAnOldSourceChecksJSONOnTheSampleAndSaysSo(t *testing.T) {
	t.Parallel()
	f, _ := onStandby(t, testutil.OldPostgres)
	for i := range 50 {
		f.insert(reply(strconv.Itoa(i), "10:10", "{}"))
	}
	m := f.monitor("m", "sample.max = 10\ncheck = [{ name = 'valid', type = 'json_valid' }, { name = 'short', type = 'length', max = 5 }]")
	f.expectNote(f.runAt(m, "12:00"), "only the sample is checked by valid, since the source app is on Postgres before 16")
	f.expect("select evaluator, population, scored, weight, pass_rate from @.metrics where population > 0", "valid|50|10|50|1", "short|50|50|50|1")
}

func TestAnOldSourceRefusesAPathIntoTextWithARemedyThatWorks(t *testing.T) {
	t.Parallel()
	f, _ := onStandby(t, testutil.OldPostgres)
	for i, attributes := range []string{`{"geo": {"region": "eu"}, "tags": ["x"]}`, `{"geo.region": "us", "tags": "[\"y\"]"}`, `{"geo":`} {
		span := reply(strconv.Itoa(i), "10:10", "answer")
		span.Attributes = attributes
		f.insert(span)
	}
	const segmented = "segments = ['attributes.geo.region', 'attributes.tags[0]']" + wordsCheck
	f.expectFailure(f.monitor("m", segmented), "attributes.geo.region is a path into a text column", `attributes = "cast(\"attributes\" as jsonb)"`)
	// A transcript has the attributes whole, which takes no parsing in SQL.
	f.runAt(f.monitor("whole", "scope = 'trace'\njudge = { name = 'j', prompt = '{{conversation}}', scale = [1, 5] }"), "12:00")
	f.expectCalls(3)

	f.configure("[agents.support.columns]\nmodel = '{{attributes.geo.region}}'")
	f.expectFailure(f.monitor("m", wordsCheck), "attributes is a text column", "cast(attributes as jsonb) #>> '{geo,region}'")

	f.configure("[agents.support.columns]\nattributes = 'cast(\"attributes\" as jsonb)'")
	f.runAt(f.monitor("m", segmented), "12:00")
	f.expect("select segment from @.segment_metrics where monitor = 'm'",
		"attributes.geo.region=eu, attributes.tags[0]=x", "attributes.geo.region=us, attributes.tags[0]=y", "attributes.geo.region=(none), attributes.tags[0]=(none)")
}

func TestAnOldSourceReadsPathsInJSONColumns(t *testing.T) {
	t.Parallel()
	f, _ := onStandby(t, testutil.OldPostgres)
	span := reply("a", "10:10", "answer")
	span.Attributes = `{"region": "e\u0000u"}`
	span.Status = `{"code": 2}`
	f.insert(span)
	f.execInSource("alter table @.calls alter attributes type json using cast(attributes as json)")
	f.runAt(f.monitor("m", "segments = ['attributes.region', 'status']"+wordsCheck), "12:00")
	f.expect("select segment from @.segment_metrics", "attributes.region=e\uFFFDu, status=error")
}

func TestASourceThatIsDownFailsOnlyItsOwnMonitors(t *testing.T) {
	t.Parallel()
	f, servers := onStandby(t, testutil.NewPostgres)
	f.insert(reply("a", "10:10", "answer"))
	f.sourceURL = strings.Replace(f.sourceURL, "reader@", "reader:hunter2hunter2@", 1)
	f.configure("[agents.local]\nquery = \"select 's' as span_id, timestamp '2026-03-02 10:10:00' as start_time, 'hi' as output\"")
	remote := f.monitor("remote", wordsCheck)

	expectItsOwnFailure := func() {
		f.expectFailure(remote, "source app: ")
		f.runAt(f.monitor("local", "agent = 'local'"+wordsCheck), "12:00")
		f.expect("select count(*) from @.metrics where monitor = 'local' and population = 1", "1")
		f.expect("select count(*) from @.runs where message like '%hunter2%' or message like '%the warehouse%'", "0")
	}
	f.must(servers.Standby.Stop())
	expectItsOwnFailure()
	f.must(servers.Standby.Start())
	f.runAt(remote, "12:00")
	f.expect("select count(*) from @.metrics where monitor = 'remote' and population = 1", "1")
	f.must(servers.Standby.Stop()) // now with its connections open
	expectItsOwnFailure()
}

func TestAStandbyThatIsBehindPublishesNothingUntilItCatchesUp(t *testing.T) {
	t.Parallel()
	f, servers := onStandby(t, testutil.NewPostgres)
	standby := reopen(t, testutil.Postgres, dialects.Options{URL: servers.Standby.URL}).Database()
	until := func(condition string) {
		for met := false; !met; time.Sleep(10 * time.Millisecond) {
			f.must(compile.ScanRow(f.ctx, standby, "select "+condition, &met))
		}
	}
	span := reply("a", "10:10", "answer")
	span.StartTime = time.Now()
	f.insert(span)
	m := f.monitor("m", wordsCheck)
	later := runner.Options{Now: time.Now().Add(2 * time.Hour)}

	servers.WaitForStandby(false)
	f.must(standby.Exec(f.ctx, "select pg_wal_replay_pause()"))
	until("pg_get_wal_replay_pause_state() = 'paused'")
	span.TraceID = "b"
	f.insert(span)
	until("pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()")
	if _, err := f.Run(f.ctx, m, later); err == nil || !strings.Contains(err.Error(), "source app: it is a replica that is behind") {
		t.Fatalf("with its replay paused: %v", err)
	}
	f.expect("select count(*) from @.metrics", "0")

	f.must(standby.Exec(f.ctx, "select pg_wal_replay_resume()"))
	until("count(*) = 2 from app.calls")
	f.run(m, later)
	f.expect("select sum(population) from @.metrics", "2")

	f.must(servers.PrimaryServer.Stop())
	until("count(*) = 0 from pg_stat_wal_receiver")
	if _, err := f.Run(f.ctx, m, later); err == nil || !strings.Contains(err.Error(), "a replica that is behind") {
		t.Errorf("with its primary gone: %v", err)
	}
}

func TestAScanThatAStandbyCancelsIsSentAgain(t *testing.T) {
	t.Parallel()
	f, servers := onStandby(t, testutil.NewPostgres, "max_standby_streaming_delay=0")
	standby := reopen(t, testutil.Postgres, dialects.Options{URL: servers.Standby.URL}).Database()
	f.insert(replies("a", "10:10", "answer", 3)...)
	m := f.monitor("m", "check = { type = 'sql', sql = \"cast(pg_sleep(0.2 + 0 * length(output)) as text) = ''\" }")

	// Replaying an exclusive lock cancels every query on the table.
	var locking errgroup.Group
	locking.Go(func() error {
		for sleeping := false; !sleeping; time.Sleep(5 * time.Millisecond) {
			if err := compile.ScanRow(f.ctx, standby, "select count(*) > 0 from pg_stat_activity where wait_event = 'PgSleep'", &sleeping); err != nil {
				return err
			}
		}
		return f.traces.Database().Exec(f.ctx, "alter table app.calls add unused int")
	})
	f.runAt(m, "12:00")
	f.must(locking.Wait())
	f.expect("select population, scored, (select count(*) from @.scores) from @.metrics where population > 0", "3|3|3")
	for cancelled := false; !cancelled; time.Sleep(50 * time.Millisecond) { // the count is written a moment later
		f.must(compile.ScanRow(f.ctx, standby, "select sum(confl_lock) > 0 from pg_stat_database_conflicts", &cancelled))
	}
}
