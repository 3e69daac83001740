package compile_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/dialects/postgres"
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// columns is a source that has some columns, and can be asked nothing else.
type columns map[string]dialects.Type

func (c columns) Describe(context.Context, string) (described []dialects.Column, _ error) {
	for name, kind := range c {
		described = append(described, dialects.Column{Name: name, Type: kind})
	}
	return described, nil
}

func (columns) Each(context.Context, string, func(*sqlx.Rows) error) error {
	return errors.ErrUnsupported
}

var calls = columns{"span_id": dialects.Text, "start_time": dialects.Timestamp, "output": dialects.Text, "attributes": dialects.Text}

// cannotTestJSON is a source such as Postgres 15.
type cannotTestJSON struct{ postgres.Dialect }

func (cannotTestJSON) Traits() dialects.Traits { return dialects.Traits{CannotTestJSON: true} }

// compileOver compiles a monitor of an agent that reads the table calls.
func compileOver(t *testing.T, d dialects.Dialect, table columns, agent, monitor string) (*compile.Query, error) {
	t.Helper()
	var problems monitors.Problems
	settings := monitors.ParseSettings([]byte("[agents.bot]\ntable = 'calls'\n"+agent), "", os.LookupEnv, &problems)
	m := monitors.Parse("m.toml", []byte("agent = 'bot'\n"+monitor), &problems)
	if problems != nil {
		t.Fatal(problems)
	}
	spans, err := compile.NewSource(d, "", settings.Agents["bot"])
	if err == nil {
		err = spans.Bind(t.Context(), table)
	}
	if err != nil {
		return nil, err
	}
	return compile.New(spans, m, nil)
}

func mustCompile(t *testing.T, d dialects.Dialect, agent, monitor string) *compile.Query {
	t.Helper()
	query, err := compileOver(t, d, calls, agent, monitor)
	if err != nil {
		t.Fatal(err)
	}
	return query
}

func hours(count int) []bucket.Range {
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	return bucket.Calendar{Zone: time.UTC}.Between(start, start.Add(time.Duration(count)*time.Hour))
}

// wordsOf lists what a statement holds outside its strings, quoted names and comments.
func wordsOf(statement string) []string {
	var words []string
	for _, token := range monitors.Tokenize(statement, "postgres") {
		if token.Kind == monitors.Word && !strings.HasPrefix(token.Text, `"`) {
			words = append(words, token.Name)
		}
	}
	return words
}

const everyCheck = `
segments = ["attributes.region", "attributes.tags[0]"]
check = [{ type = "words", max = 5 }, { type = "json_valid" }, { type = "json_keys", keys = ["a.b"] }, { type = "regex", pattern = "^a", on = "sample" }]`

func TestASourceIsSentOnlyQueriesThatNeedNothingOfAssays(t *testing.T) {
	t.Parallel()
	for _, scope := range monitors.Scopes {
		for _, agent := range []string{"", "format = 'otel'"} {
			query := mustCompile(t, postgres.Dialect{}, agent, "scope = '"+scope+"'"+everyCheck)
			for _, statement := range []string{query.Census(hours(3), hours(3)), query.Batch(hours(3)).SQL(true)} {
				words := wordsOf(statement)
				if words[0] != "with" {
					t.Errorf("%s: a statement starts with %s", scope, words[0])
				}
				for _, forbidden := range []string{"create", "insert", "temporary", "try_json", "assay"} {
					if slices.Contains(words, forbidden) {
						t.Errorf("%s, %s: a statement has %s", scope, agent, forbidden)
					}
				}
			}
		}
	}
}

func TestAStatementDoesNotGrowWithItsBuckets(t *testing.T) {
	t.Parallel()
	query := mustCompile(t, postgres.Dialect{}, "", "scope = 'conversation'"+everyCheck)
	few := len(query.Batch(hours(2)).SQL(true))
	if many := len(query.Batch(hours(200)).SQL(true)); many != few {
		t.Errorf("%d bytes for 2 buckets, and %d for 200", few, many)
	}
}

func TestAUsersTextStaysText(t *testing.T) {
	t.Parallel()
	statementWith := func(text string) string {
		monitor := fmt.Sprintf("filters = [{ field = 'model', op = '=', value = %[1]q }]\ncheck = { type = 'keywords', case_sensitive = true, required = [%[1]q] }", text)
		return mustCompile(t, postgres.Dialect{}, "", monitor).Batch(hours(1)).SQL(true)
	}
	withoutPrefixes := func(statement string) []string {
		return slices.DeleteFunc(wordsOf(statement), func(word string) bool { return word == "e" }) // which a string with a backslash has
	}
	want := withoutPrefixes(statementWith("plain"))
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"'", `"`, `\`, "--", "/*", "*/", ";", "$$", "{{output}}", "\n", " or true ", "%s"}
	for range 200 {
		var text strings.Builder
		for range 1 + random.IntN(6) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if !slices.Equal(withoutPrefixes(statementWith(text.String())), want) {
			t.Fatalf("%q changes the statement", text.String())
		}
	}
}

func TestTheBasisChangesOnlyWithWhatIsChecksummed(t *testing.T) {
	t.Parallel()
	basis := func(agent, monitor string) string { return mustCompile(t, postgres.Dialect{}, agent, monitor).Basis() }
	const words = "check = { type = 'words', max = 5 }"
	first := basis("", words)
	if basis("", "check = { type = 'length', max = 9 }\nsample.max = 3") != first {
		t.Error("another check of the same field has another basis")
	}
	if basis("", words+"\nsegments = ['attributes.region']") == first || basis("columns.output = 'upper(output)'", words) == first {
		t.Error("another field or mapping has the same basis")
	}
}

func TestAMappingThatCannotWorkNamesItsCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect     dialects.Dialect
		table       columns
		agent, want string
	}{
		{postgres.Dialect{}, columns{"id": dialects.Text, "start_time": dialects.Timestamp}, "", "calls has no column span_id; map one under [agents.bot.columns]"},
		{postgres.Dialect{}, columns{"span_id": dialects.Text, "start_time": dialects.Integer}, "", "is a number, whose unit Assay cannot know"},
		{postgres.Dialect{}, calls, "columns.model = '{{atributes.model}}'", `did you mean "attributes"?`},
		{postgres.Dialect{}, calls, "columns.model = { duckdb = 'x' }", "has no SQL for postgres"},
		{cannotTestJSON{}, calls, "format = 'otel'", "upgrade that server, or map the fields"},
		{cannotTestJSON{}, calls, "columns.model = '{{output.a[0].b}}'", "cast(output as jsonb) #>> '{a,0,b}' in place of {{output.a[0].b}}"},
	} {
		_, err := compileOver(t, c.dialect, c.table, c.agent, "check.type = 'json_valid'")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.agent, err, c.want)
		}
	}
}

func TestJSONChecksAreLeftOutWhereJSONCannotBeTested(t *testing.T) {
	t.Parallel()
	const checks = "check = [{ type = 'json_valid' }, { type = 'json_keys', keys = ['a'] }, { type = 'words', max = 5 }]"
	if query := mustCompile(t, cannotTestJSON{}, "", checks); len(query.Checks) != 1 || strings.Contains(query.Batch(hours(1)).SQL(true), "jsonb") {
		t.Errorf("%d checks in:\n%s", len(query.Checks), query.Batch(hours(1)).SQL(true))
	}
}
