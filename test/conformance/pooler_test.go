package conformance

import (
	"strconv"
	"testing"
	"time"

	"github.com/assay/assay/evaluators/judge/judgetest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
)

// onEachServerConnection holds all of the pool's connections at once, and returns a query's value on each.
func onEachServerConnection(f *fixture, query string) []string {
	values := make([]string, testutil.PoolSize)
	for i := range values {
		tx, err := f.store.Warehouse.DB().BeginTxx(f.ctx, nil)
		f.must(err)
		defer func() { f.must(tx.Rollback()) }()
		f.must(tx.GetContext(f.ctx, &values[i], query))
	}
	return values
}

func TestBehindATransactionPoolerAllWorksAndNothingLeaks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.PooledPostgres)
	onEachServerConnection(f, "select 'opened'")

	for i := range 5 {
		label := results.Label{Monitor: "m", Evaluator: "j", UnitID: strconv.Itoa(i), Labeler: "ann", LabeledAt: at("10:00")}
		f.must(f.store.SaveLabels(f.ctx, []results.Label{label}))
		f.must(f.store.TryWrites(f.ctx))
	}
	f.insert(replies("a", "10:10", "answer", 3)...)
	f.runAt(f.monitor("m", judgedAndParsed), "12:00")
	f.expect("select (select count(*) from @.labels), (select count(*) from @.scores)", "5|6")
	f.expect("select current_setting('jit')", "off")

	const leftovers = `select coalesce(string_agg(name, ', '), '') from (
		select name from pg_settings where source = 'session' and name not in ('application_name', 'TimeZone', 'DateStyle')
		union all select relname from pg_class where relpersistence = 't') found`
	for _, left := range onEachServerConnection(f, leftovers) {
		if left != "" {
			t.Errorf("other clients of the pool are left with %s", left)
		}
	}
}

func TestARunOutlastsIdleSessionTimeout(t *testing.T) {
	t.Parallel()
	f := fixtureAt(t, testutil.Postgres, withParameter(t, testutil.Postgres.New(t), "idle_session_timeout", "1200"))
	f.judge.Script(func(judgetest.Call) judgetest.Response {
		time.Sleep(2 * time.Second)
		return judgetest.Response{}
	})
	f.insert(replies("a", "10:10", "answer", 3)...)
	f.runAt(f.monitor("m", judgedAndParsed), "12:00")
	f.expect("select (select count(*) from @.verdicts), (select count(*) from @.scores)", "3|6")
	f.expectCalls(3)
}
