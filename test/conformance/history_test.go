package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/evaluators"
	"github.com/assay/assay/internal/alert"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/testutil/testenv"
	"github.com/assay/assay/monitors"
)

// namingWarehouse records the segments that statements ask for by name.
type namingWarehouse struct {
	dialects.Warehouse
	named map[string]bool
}

func (w namingWarehouse) String(text string) string {
	if strings.HasPrefix(text, "model=") {
		w.named[text] = true
	}
	return w.Warehouse.String(text)
}

// tally is a segment's units in one bucket, and how many of them passed.
type tally struct{ units, passed int }

// storedMetrics is a monitor whose metrics a test writes itself, with the alerts that its conditions have raised.
type storedMetrics struct {
	t       *testing.T
	store   *store.Store
	named   map[string]bool
	monitor *monitors.Monitor
	alerts  []results.Alert
}

func newStoredMetrics(t *testing.T, backend testutil.Backend, conditions ...string) *storedMetrics {
	s := backend.Store(t)
	m := &storedMetrics{t: t, named: map[string]bool{}}
	m.store = store.Attach(namingWarehouse{s.Warehouse, m.named}, s.Schema, database.Options{})
	m.define(conditions...)
	return m
}

func (m *storedMetrics) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *storedMetrics) define(conditions ...string) {
	text := "agent = 'a'\nsegments = ['model']\ncheck = [{ name = 'ok', type = 'json_valid' }]\nalert = [" + strings.Join(conditions, ", ") + "]"
	var problems monitors.Problems
	m.monitor = monitors.Parse("m.toml", []byte(text), &problems)
	m.check(problems.Err())
}

// row spells a row of metrics, where label is its segment or its day.
func (m *storedMetrics) row(h int, label string, c tally) string {
	rate := float64(c.passed) / float64(c.units)
	return fmt.Sprintf("('m', 'ok', 'v1', %[1]s, %[2]s, '%[3]s', %[4]d, %[4]d, 0, 0, %[6]g, %[6]g, %[7]g, %[4]d, %[4]d, %[5]d, %[5]d, 0)",
		m.store.Warehouse.Time(hour(h)), m.store.Warehouse.Time(hour(h+1)), label, c.units, c.passed, rate, math.Sqrt(rate*(1-rate)))
}

func (m *storedMetrics) insert(table, label string, rows []string) {
	m.check(m.store.Database().Exec(m.t.Context(), fmt.Sprintf(`insert into %s.%s (monitor, evaluator, version, bucket_start, bucket_end, %s,
		population, scored, not_applicable, errors, mean, pass_rate, stddev, effective_n, weight, value_sum, passed_sum, cost_usd)
		values %s`, m.store.Schema, table, label, strings.Join(rows, ", "))))
}

// publish writes the metrics of some hours. Those before hour 0 are the learnt baseline.
func (m *storedMetrics) publish(from, to int, traffic func(h int) map[string]tally) {
	var wholes, segments []string
	wholeLabel := "2026-03-02"
	if from < 0 {
		wholeLabel = results.WholeBucket
	}
	for h := from; h < to; h++ {
		var whole tally
		for name, c := range traffic(h) {
			whole.units += c.units
			whole.passed += c.passed
			segments = append(segments, m.row(h, "model="+name, c))
		}
		wholes = append(wholes, m.row(h, wholeLabel, whole))
	}
	if from < 0 {
		m.insert("baselines", "segment", slices.Concat(wholes, segments))
		return
	}
	m.insert("metrics", "day", wholes)
	m.insert("segment_metrics", "segment", segments)
}

// decided is a decision in an order that can be compared, and the segments that were read for it.
type decided struct {
	alert.Decision
	expectations []results.Expectation
	read         []string
}

// decide tests some hours. A pageSize of 0 leaves the usual one.
func (m *storedMetrics) decide(from, to int, pageSize int64) decided {
	test := alert.Evaluation{Monitor: m.monitor, Stored: slices.Clone(m.alerts), From: hour(from), Now: hour(to).Add(20 * time.Minute)}
	var queries []results.HistoryQuery
	for i := range m.monitor.Alerts {
		c := alert.Condition{Alert: &m.monitor.Alerts[i], Version: "v1", Scale: evaluators.PassOrFail, Calendar: m.monitor.Calendar}
		query := c.Query("m")
		query.PageSize = cmp.Or(pageSize, query.PageSize)
		test.Conditions = append(test.Conditions, c)
		queries = append(queries, query)
	}
	clear(m.named)
	var err error
	test.Histories, err = m.store.Histories(m.t.Context(), test.From, queries)
	m.check(err)
	var d decided
	d.Decision, err = alert.Decide(test)
	m.check(err)
	m.check(d.Expectations.EachPage(func(page []results.Expectation) error {
		d.expectations = append(d.expectations, page...)
		return nil
	}))
	m.check(d.Expectations.Close())
	d.Expectations = nil
	slices.SortFunc(d.Alerts, func(a, b results.Alert) int { return cmp.Compare(a.AlertID, b.AlertID) })
	slices.SortStableFunc(d.expectations, func(a, b results.Expectation) int { return cmp.Compare(a.Segment, b.Segment) })
	for _, h := range test.Histories {
		for segment := range h.Readings {
			m.named[segment] = true
		}
	}
	d.read = slices.Sorted(maps.Keys(m.named))
	return d
}

func (m *storedMetrics) save(d decided) {
	m.check(m.store.Transact(m.t.Context(), func(tx *store.Tx) error {
		return tx.ReplaceExpectations(m.t.Context(), "m", d.Evaluated, d.expectations)
	}))
	for _, a := range d.Alerts {
		m.alerts = slices.DeleteFunc(m.alerts, func(old results.Alert) bool { return old.AlertID == a.AlertID })
		m.alerts = append(m.alerts, a)
	}
}

func TestAnHourlyTestReadsOnlyTheSegmentsWithSomethingToDecide(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		m := newStoredMetrics(t, backend,
			"{ name = 'odd', op = 'anomalous' }",
			"{ name = 'odd-and-large', op = 'anomalous', min_count = 1000 }",
			"{ name = 'low', op = '<', threshold = 0.5, on = 'segments' }",
			"{ name = 'busy', metric = 'population', op = '>', threshold = 5000 }")
		// Each hour has users of its own, and one user fails in hour 10.
		traffic := func(h int) map[string]tally {
			users := map[string]tally{"steady": {50, 50}}
			for i := range 15 {
				users[fmt.Sprintf("%d-%d", h, i)] = tally{1, 1}
			}
			if h == 10 {
				users["failing"] = tally{50, 0}
			}
			return users
		}
		m.publish(0, 40, traffic)
		m.save(m.decide(0, 40, 0))
		m.publish(40, 41, traffic)

		want := []string{results.WholeBucket, "model=failing"}
		for name := range traffic(40) {
			want = append(want, "model="+name)
		}
		slices.Sort(want)
		d := m.decide(40, 41, 0)
		if !slices.Equal(d.read, want) {
			t.Errorf("read %d segments, want only %v", len(d.read), want)
		}
		if len(d.expectations) != 17 {
			t.Errorf("%d expectations, want one for the bucket and each of its 16 segments", len(d.expectations))
		}
	})
}

// comingAndGoing is the traffic of segments that each last a while, miss some hours, and have spells of failure.
func comingAndGoing(seed uint64, hours int) func(h int) map[string]tally {
	random := rand.New(rand.NewPCG(seed, 1))
	traffic := map[int]map[string]tally{}
	for h := -48; h < hours; h++ {
		traffic[h] = map[string]tally{"steady": {60, 54 + random.IntN(6)}}
	}
	for i := range 24 {
		first := random.IntN(hours) - 48
		last := min(hours, first+20+random.IntN(100))
		failsFrom := last - random.IntN(12)
		failsUntil := failsFrom + 1 + random.IntN(12)
		for h := first; h < last; h++ {
			if random.IntN(5) == 0 {
				continue
			}
			units := 1 + random.IntN(60)
			passed := units - random.IntN(1+units/8)
			if h >= failsFrom && h < failsUntil {
				passed = units / 4
			}
			traffic[h][fmt.Sprint(i)] = tally{units, passed}
		}
	}
	return func(h int) map[string]tally { return traffic[h] }
}

// A small history is read whole, and every segment of it is tested. In pages, only the chosen segments are.
func TestLeavingSegmentsUnreadChangesNoDecision(t *testing.T) {
	testenv.SkipIfShort(t, "is a long simulation")
	t.Parallel()
	const hours = 260
	conditions := []string{
		"{ name = 'odd', op = 'anomalous' }",
		"{ name = 'odd-twice', op = 'anomalous', for = 2, min_count = 20, on = 'segments' }",
		"{ name = 'odd-traffic', metric = 'population', op = 'anomalous' }",
		"{ name = 'low', metric = 'pass_rate', op = '<', threshold = 0.7, for = 2 }",
		"{ name = 'quiet', metric = 'population', op = '<', threshold = 1, for = 3 }",
		"{ name = 'busy', metric = 'population', op = '>', threshold = 50, on = 'segments' }",
		"{ name = 'busy-lately', metric = 'population', op = '>', threshold = 25, smooth = 3, on = 'segments' }",
	}
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		seed := uint64(len(backend.Name))
		random := rand.New(rand.NewPCG(seed, 2))
		traffic := comingAndGoing(seed, hours)
		m := newStoredMetrics(t, backend, conditions...)
		m.publish(-48, 0, traffic)
		resolutions := map[results.Text]bool{}
		for published, round := 0, 0; published < hours; round++ {
			to := min(hours, published+oneOf(random, 1, 2, 15, 40))
			m.publish(published, to, traffic)
			from := max(0, published-random.IntN(3))
			published = to
			if round == 6 {
				m.define(append(conditions, "{ name = 'new', metric = 'pass_rate', op = 'anomalous' }")...)
			}

			whole := m.decide(from, to, math.MaxInt32)
			paged := m.decide(from, to, 700)
			whole.read = paged.read
			if !reflect.DeepEqual(paged, whole) {
				t.Fatalf("hours %d to %d in pages: %+v,\nwant %+v", from, to, paged, whole)
			}
			m.save(whole)
			for i := range m.alerts {
				if m.alerts[i].Active() && random.IntN(20) == 0 {
					m.alerts[i].Resolve(results.ResolvedByPerson, hour(to))
				}
				resolutions[m.alerts[i].Resolution] = true
			}
		}
		if !resolutions[results.ResolvedByRecovery] || !resolutions[results.ResolvedByRetiring] || !resolutions[results.ResolvedByPerson] {
			t.Errorf("the traffic ended alerts only as %v", resolutions)
		}
	})
}
