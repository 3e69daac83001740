package conformance

import (
	"testing"
	"time"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/runner"
)

func TestAReusedTraceIDIsAnotherUnitWhateverTheBatch(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		var spans []trace.Span
		for id, clocks := range map[string][]string{
			"daily":    {"09:10", "03 09:10"},
			"exactly":  {"09:20", "15:20"},
			"nearly":   {"09:30", "15:29"},
			"unbroken": {"09:40", "14:40", "19:40"},
		} {
			for _, clock := range clocks {
				span := reply(id, clock, "answer")
				span.SpanID = clock
				span.Task = "task"
				spans = append(spans, span)
			}
		}
		f.insert(spans...)
		for name, definition := range map[string]string{"trace": "scope = 'trace'", "task": "scope = 'task'", "days": "scope = 'trace'\nbucket = 'day'"} {
			definition += "\ncheck = { type = 'sql', sql = 'spans' }"
			whole := f.monitor(name+"-whole", definition)
			f.run(whole, runner.Options{Now: at("09 12:00"), From: at("00:00"), To: at("04 00:00")})
			apart := f.monitor(name+"-apart", definition)
			for _, clock := range []string{"09:00", "14:00", "15:00", "19:00", "03 09:00"} {
				r := apart.Calendar.At(at(clock))
				f.run(apart, runner.Options{Now: at("09 12:00"), From: r.Start, To: r.Start.Add(time.Hour)})
			}
			for _, monitor := range []string{whole.Name, apart.Name} {
				f.expect("select trace_id, unit_time, value from @.scores where monitor = '"+monitor+"'",
					"daily|02 09:10|1", "daily|03 09:10|1", "exactly|02 09:20|1", "exactly|02 15:20|1", "nearly|02 09:30|2", "unbroken|02 09:40|2")
			}
		}
	})
}
