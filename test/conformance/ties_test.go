package conformance

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/trace"
)

// tiedTraces has every trace of three spans with equal times: of any kinds, and with any one of them, or none, as the others' parent.
func tiedTraces() []trace.Span {
	ids := []string{"a", "b", "c"}
	kinds := []string{trace.KindLLM, trace.KindChain, trace.KindTool}
	var spans []trace.Span
	for _, parent := range []string{"", "absent", "a", "b", "c"} {
		for choice := range 27 {
			for i, kind := range []string{kinds[choice%3], kinds[choice/3%3], kinds[choice/9]} {
				s := reply(fmt.Sprint(parent, choice), "10:10", "answer "+ids[i])
				s.Agent = "tied"
				s.SpanID = ids[i]
				s.Kind = kind
				if s.SpanID != parent {
					s.ParentSpanID = parent
				}
				spans = append(spans, s)
			}
		}
	}
	return spans
}

func TestSpansWithEqualTimesGiveOneLastAnswer(t *testing.T) {
	eachFixture(t, func(t *testing.T, f *fixture) {
		spans := tiedTraces()
		_, err := f.store.SaveSpans(f.ctx, func(yield func(*trace.Span, error) bool) {
			for i := 0; i < len(spans) && yield(&spans[i], nil); i++ {
			}
		})
		f.must(err)
		outputs := map[string]string{}
		m := f.monitor("m", "agent = 'tied'\nscope = 'trace'"+wordsCheck)
		f.must(f.Units(f.ctx, m, source.Selection{Fields: []string{"last_completion"}}, func(found *source.Found) error {
			output, _ := found.Field("output")
			last, _ := found.Field("last_completion")
			if output != last {
				t.Errorf("trace %s has the output %q and the last completion %q", found.ID, output, last)
			}
			outputs[found.ID] = output
			return nil
		}))
		if len(outputs) != len(spans)/3 || outputs["0"] != "answer c" {
			t.Errorf("%d traces, and that of three model calls ends in %q", len(outputs), outputs["0"])
		}
	})
}
