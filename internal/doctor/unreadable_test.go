package doctor

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/testutil"
)

func TestAMappingThatSomeRowsDoNotFitIsAWarning(t *testing.T) {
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
