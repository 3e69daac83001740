package conformance

import (
	"testing"

	"github.com/assay/assay/internal/testutil"
)

func TestAScanThatPostgresHasRepeatedCountsNothingTwice(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testutil.Postgres)
	// A sequence is not rolled back, so only the first try fails. A check on the sample runs after the segments are read.
	f.exec("create sequence @.tries")
	f.exec(`create function @.conflict_once(output text) returns boolean language plpgsql as $$
begin
  if nextval('@.tries') = 1 then raise serialization_failure; end if;
  return output is not null;
end $$`)
	f.insert(replies("a", "10:10", "x", 3)...)
	f.runAt(f.monitor("m", f.sql("segments = ['kind']\ncheck = { type = 'sql', on = 'sample', sql = '@.conflict_once(output)' }")), "12:00")
	f.expect("select last_value > 1 from @.tries", "true")
	f.expect("select segment, population, scored from @.segment_metrics", "kind=llm|3|3")
	f.expect("select count(*) from @.scores", "3")
}
