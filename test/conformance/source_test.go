package conformance

import (
	"database/sql/driver"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/testutil"
)

func TestASourceIsMappedAndReadInPlace(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		columns := []dialects.Column{{Name: "id", Type: dialects.Integer}, {Name: "created", Type: dialects.Text}, {Name: "span_data", Type: dialects.JSON}}
		f.createTable("events", columns)
		f.appendRows("events", columns, [][]driver.Value{
			{int64(1), "2026-03-02T12:10:00+02:00", `{"attributes": {"response": "say \"hi\"", "tokens": 7}}`},
			{int64(2), "2026-03-02 10:20:00", `{"attributes": {"response": null}}`},
		})
		const mapping = "columns = { span_id = 'id', start_time = 'created', output = '{{span_data.attributes.response}}', prompt_tokens = '{{span_data.attributes.tokens}}' }\n"
		f.configure("[agents.table]\ntable = '@.events'\n" + mapping + "[agents.query]\nquery = 'select * from @.events where id = 1; '\n" + mapping)
		for _, agent := range []string{"table", "query"} {
			f.runAt(f.monitor(agent, "agent = '"+agent+"'\ncheck = { type = 'sql', sql = 'total_tokens + length(output)' }"), "12:00")
		}
		f.expect("select monitor, bucket_start, unit_id, status, value, output from @.scores",
			`table|02 10:00|1/1|ok|15|say "hi"`, "table|02 10:00|2/2|not_applicable|-|-", `query|02 10:00|1/1|ok|15|say "hi"`)
	})
}

func TestFilesAreReadInPlaceOnDuckDB(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	for name, text := range map[string]string{
		"a.jsonl": `{"span_id": 12345678901234567890, "start_time": "2026-03-02T12:10:00+02:00", "output": "2026-01-02", "attributes": {"a": "b"}}`,
		"a.csv":   "Span_ID,start_time,output,attributes\n12345678901234567890,2026-03-02 10:10:00,2026-01-02,\"{\"\"a\"\": \"\"b\"\"}\"\n",
	} {
		f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
	}
	f.exec("copy (select '12345678901234567890' span_id, timestamptz '2026-03-02 10:10:00Z' start_time, '2026-01-02' as output, {a: 'b'} attributes) to " + f.store.Warehouse.String(filepath.Join(f.dir, "a.parquet")))
	for _, format := range []string{"jsonl", "csv", "parquet"} {
		f.configure("[agents.files]\nfiles = '*." + format + "'")
		f.runAt(f.monitor(format, "agent = 'files'\nsegments = ['attributes.a']"+wordsCheck), "12:00")
		f.expect("select unit_time, span_id, segment, output from @.scores where monitor = '"+format+"'", "02 10:10|12345678901234567890|attributes.a=b|2026-01-02")
	}
}

func TestAFailureNamesItsExpression(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "not a number"))
		f.configure(`
[agents.no-table]
table = '@.absent'
[agents.no-column]
table = '@.calls'
columns.output = 'answer'
[agents.no-time]
query = 'select span_id from @.calls'
[agents.bad-time]
table = '@.calls'
columns.start_time = 'output'`)
		for definition, fragments := range map[string][]string{
			"agent = 'no-table'" + wordsCheck:                                           {"agents.no-table", "absent"},
			"agent = 'no-column'" + wordsCheck:                                          {`agents.no-column.columns.output = "answer"`},
			"agent = 'no-time'" + wordsCheck:                                            {"no column start_time", "[agents.no-time.columns]"},
			"agent = 'bad-time'" + wordsCheck:                                           {`agents.bad-time.columns.start_time = "output"`},
			"filters = [{ sql = 'true' }, { sql = 'nonsense > 1' }]" + wordsCheck:       {"filters[1] (nonsense > 1)"},
			"segments = { name = 's', sql = 'cast(output as integer)' }" + wordsCheck:   {"segments[0] (cast(output as integer))"},
			wordsCheck + "[[check]]\ntype = 'sql'\nsql = 'cast(output as integer) > 1'": {`check[1] "sql" (cast(output as integer) > 1)`},
			"check = { type = 'sql', sql = 'output' }":                                  {"neither a boolean nor a number"},
			"check = { type = 'length', field = 'expected' }":                           {"never found expected", "agents.support.columns.expected"},
			"judge = { name = 'j', prompt = '{{attributes.a.b}}', scale = [1, 5] }":     {"j has never found attributes.a.b"},
		} {
			f.exec("delete from @.buckets")
			f.exec("delete from @.leases")
			f.expectFailure(f.monitor("m", definition), fragments...)
		}
		f.expect("select distinct status from @.runs", "failed")
		f.expectCalls(0)
	})
}

func TestAMendedMappingIsEvaluatedAgain(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		f.insert(reply("a", "10:10", "four"))
		const definition = "agent = 'mapped'\ncheck = { type = 'length', field = 'expected' }"
		f.configure("[agents.mapped]\ntable = '@.calls'")
		f.expectFailure(f.monitor("m", definition), "never found expected")
		f.configure("[agents.mapped]\ntable = '@.calls'\ncolumns.expected = 'output'")
		f.runAt(f.monitor("m", definition), "12:00")
		f.expect("select status, value from @.scores", "ok|4")
	})
}

func TestNaNInAFileReadInPlaceIsNull(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.DuckDB)
	var lines string
	for i, output := range []string{`"one"`, `NaN`, `"NaN"`} {
		lines = fmt.Sprintf(`%s{"span_id": "s%d", "start_time": "2026-03-02T10:10:00Z", "output": %s}`+"\n", lines, i, output)
	}
	f.must(os.WriteFile(filepath.Join(f.dir, "spans.jsonl"), []byte(lines), 0o600))
	f.configure("[agents.files]\nfiles = 'spans.jsonl'")
	f.runAt(f.monitor("m", "agent = 'files'"+wordsCheck), "12:00")
	f.expect("select span_id, status from @.scores", "s0|ok", "s1|not_applicable", "s2|ok")
}
