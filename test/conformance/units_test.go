package conformance

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/testutil"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner/plan"
)

func turn(conversation, id, clock, answer string) trace.Span {
	s := reply(id, clock, answer)
	s.ConversationID = conversation
	return s
}

func TestAConversationThatResumesMoves(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		m := f.monitor("m", "scope = 'conversation'\ncheck = { type = 'sql', sql = 'turns' }")
		const scores = "select bucket_start, value, input, output from @.scores"
		f.insert(turn("c", "1", "09:50", "first"), turn("c", "2", "10:10", "second"))
		f.runAt(m, "11:59")
		f.expect(scores)
		f.runAt(m, "12:00")
		f.expect(scores, "02 10:00|2|question 1|second")
		f.insert(turn("c", "3", "14:00", "third"))
		f.runAt(m, "16:00")
		f.expect(scores, "02 14:00|3|question 1|third")
		f.insert(turn("c", "4", "05 09:00", "fourth"), turn("c", "5", "20 09:00", "much later"))
		f.runAt(m, "21 00:00")
		f.expect(scores, "02 14:00|3|question 1|third", "05 09:00|4|question 1|fourth", "20 09:00|1|question 5|much later")
	})
}

func TestATraceReachesTheJudgeWholeAndInOrder(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		span := func(id, kind string, second int, input, output *string) trace.Span {
			start := at("10:59").Add(time.Duration(second) * time.Second)
			return trace.Span{TraceID: "t", SpanID: id, Name: id, Kind: kind, StartTime: start, EndTime: start.Add(time.Second), Input: input, Output: output}
		}
		f.insert(
			span("answer", "llm", 90, new("Weather?"), new("It rains.")), span("root", "other", 0, nil, new("")),
			span("search", "retriever", 20, new("weather"), new("A forecast")), span("archive", "retriever", 30, new("weather"), new("A record")),
			span("lookup", "tool", 70, new(`{"city":"Oslo"}`), new("rain")), span("plan", "llm", 10, new("Weather?"), nil),
			span("too-late", "retriever", 100, new("x"), new("Unseen")),
		)
		f.runAt(f.monitor("whole", "scope = 'trace'\njudge = { name = 'j', prompt = '{{conversation}}', scale = [1, 5] }"), "12:15")
		f.expect("select bucket_start, unit_id, input, output from @.scores", "02 10:00|t|Weather?|It rains.")
		f.runAt(f.monitor("grounded", "filters = { field = 'name', value = 'answer' }\njudge = { name = 'j', prompt = '{{context}}', scale = [1, 5] }"), "12:15")
		f.expectCalls(2)
		prompt := f.judge.Calls()[0].Prompt
		var places []int
		for _, part := range []string{"USER: Weather?", "TOOL_CALL lookup", "TOOL_RESULT lookup", "ASSISTANT: It rains."} {
			places = append(places, strings.Index(prompt, part))
		}
		if places[0] < 0 || !slices.IsSorted(places) || strings.Count(prompt, "USER:") != 1 {
			t.Errorf("the transcript:\n%s", prompt)
		}
		if prompt := f.judge.Calls()[1].Prompt; !strings.Contains(prompt, "A forecast\n\nA record") || strings.Contains(prompt, "Unseen") {
			t.Errorf("the context:\n%s", prompt)
		}
	})
}

func TestFiltersOfEveryKind(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		a := reply("a", "10:10", `50% off? It's C:\new 🙂`)
		b := reply("b", "10:20", "plain")
		c := reply("c", "10:30", "")
		a.Attributes = `{"n": 1.0, "id": 9007199254740993, "vip": true, "it's": "x"}`
		b.Attributes = `{"n": "10", "id": 9007199254740992}`
		c.Attributes = `{"n": "many"`
		a.Model = "Z"
		b.Model = "a"
		b.EndTime = at("10:21")
		f.insert(a, b, c)
		for filter, want := range map[string]string{
			`field = "attributes.n", op = "=", value = 1`:                 "a",
			`field = "attributes.n", op = ">", value = 2`:                 "b",
			`field = "attributes.n", op = "not_in", value = [1, "x"]`:     "bc",
			`field = "attributes.id", value = 9007199254740993`:           "a",
			`field = "attributes.vip", value = true`:                      "a",
			`field = "attributes.it's", op = "is_null"`:                   "bc",
			`field = "model", op = "<", value = "a"`:                      "a",
			`field = "latency_ms", op = ">=", value = 60000`:              "b",
			`field = "start_time", op = "<=", value = "2026-03-02 10:20"`: "ab",
			`field = "output", op = "contains", value = "% off? It's"`:    "a",
			`field = "output", op = "matches", value = '\\new|^$'`:        "ac",
			`sql = "output like '%?%' and output <> '{{input}}'"`:         "a",
		} {
			var got []string
			f.must(f.Units(f.ctx, f.monitor("m", "filters = [{ "+filter+" }]"+wordsCheck), source.Selection{}, func(unit *source.Found) error {
				got = append(got, unit.Fields["trace_id"])
				return nil
			}))
			slices.Sort(got)
			if strings.Join(got, "") != want {
				t.Errorf("%s chose %v, want %s", filter, got, want)
			}
		}
	})
}

func TestChecksCoverEveryUnitAndKeepSomeFailures(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(slices.Concat(replies("a", "10:10", "short", 90), replies("b", "10:10", "far too many words", 10))...)
		f.insert(reply("keys", "11:10", `{"a": {"b": null}, "c": 1}`), reply("few", "11:10", `{"a": 1, "c": 1}`), reply("broken", "11:10", `{"a": {"b": 1}, "c": 1,}`))
		f.runAt(f.monitor("m", "sample.max = 1"+wordsCheck+"[[check]]\ntype = 'json_keys'\nkeys = ['a.b', 'c']"), "12:15")
		first := " where evaluator = 'words' and bucket_start = " + f.store.Warehouse.Time(at("10:00"))
		f.expect("select population, scored, mean, p50, p95, pass_rate from @.metrics"+first, "100|100|2.3|2|5|0.9")
		f.expect("select count(*), sum(weight), min(reasoning) from @.scores"+first, "2|100|5 words, above the maximum of 3")
		f.expect("select scored, passed_sum, ci_low, ci_high from @.metrics where evaluator = 'json_keys' and population = 3", "3|1|0.061492|0.79234")
	})
}

func TestSegmentsPastAThousandFold(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		spans := replies("a", "10:10", "x", 1010)
		for i := range spans {
			spans[i].Model = fmt.Sprintf("m%04d", min(i, 1004))
		}
		f.insert(spans...)
		f.runAt(f.monitor("m", "segments = ['model']"+wordsCheck), "12:00")
		f.expect("select count(*), sum(population) from @.segment_metrics", "1001|1010")
		f.expect("select segment, population from @.segment_metrics where population > 1", "(other)|5", "model=m1004|6")
		f.expect("select count(*), sum(weight) from @.scores", "100|1010")
	})
}

func TestALargeBucketsSampleIsItsLowestHashes(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		var want []string
		// Each size is the least at which the sample is looked for in a smaller share of the hashes.
		for hour, times := range []int{1, 2, 4, 16, 256} {
			spans := replies(fmt.Sprint(hour, "-"), fmt.Sprintf("0%d:10", hour), "x", times*(2*5+64))
			f.insert(spans...)
			var ids []string
			for _, s := range spans {
				ids = append(ids, s.TraceID+"/s")
			}
			hash := func(id string) []byte { return new(md5.Sum([]byte(id)))[:] }
			want = append(want, slices.SortedFunc(slices.Values(ids), func(a, b string) int { return bytes.Compare(hash(a), hash(b)) })[:5]...)
		}
		f.runAt(f.monitor("m", "sample = { max = 5 }"+wordsCheck), "12:00")
		f.expect("select unit_id from @.scores where weight > 0", want...)
	})
}

// Postgres takes rows that it has no statistics for to be few, and a nested loop over them takes hours.
func TestPostgresPlansNoNestedLoop(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.Postgres)
	f.insert(turn("c", "1", "09:50", "first"))
	m := f.monitor("m", "scope = 'conversation'\nsegments = ['model']\njudge = { name = 'j', prompt = '{{context}}', scale = [1, 5] }"+wordsCheck)
	reader, err := source.Set{Project: f.Project, Warehouse: f.store}.Reader(f.ctx, m)
	f.must(err)
	var steps strings.Builder
	query := "explain " + reader.Query.Batch(plan.RecentBuckets(m, at("12:00"))).SQL(true)
	f.must(f.store.Database().Scan(f.ctx, query, func(rows *sqlx.Rows) error {
		var line string
		err := rows.Scan(&line)
		steps.WriteString(line + "\n")
		return err
	}))
	if strings.Contains(steps.String(), "Nested Loop") || !strings.Contains(steps.String(), "Join") {
		t.Errorf("the plan's lines:\n%s", &steps)
	}
}

func TestALongConversationIsReadWholeAmongGapsInTheBuckets(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		m := f.monitor("m", "scope = 'conversation'\ncheck = { type = 'sql', sql = 'turns' }")
		f.insert(turn("long", "1", "09:50", "first"), turn("short", "2", "06 03:10", "only"))
		f.runAt(m, "06 12:00")
		f.insert(turn("short", "3", "06 03:20", "again"), turn("long", "4", "06 11:10", "days later"))
		f.runAt(m, "06 13:00")
		f.expect("select bucket_start, value, input from @.scores", "06 03:00|2|question 2", "06 11:00|2|question 1")
	})
}
