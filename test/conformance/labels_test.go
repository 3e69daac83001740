package conformance

import (
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/testutil"
)

func TestALabelReplacesOnlyItsLabelersOwn(t *testing.T) {
	t.Parallel()
	testutil.Each(t, func(t *testing.T, backend testutil.Backend) {
		s := backend.Store(t)
		now := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
		label := func(unit, labeler string, value float64) results.Label {
			return results.Label{Monitor: "m", Evaluator: "e", UnitID: unit, Labeler: labeler, Value: value, LabeledAt: now}
		}
		again := label("it's ?", "ann", 4)
		again.Note = `a \ note`
		again.AtRandom = true
		again.Fields = `{"output":"hi"}`
		for _, labels := range [][]results.Label{{label("it's ?", "ann", 1), label("it's ?", "bob", 2), label("u2", "ann", 3)}, {again}} {
			if err := s.SaveLabels(t.Context(), labels); err != nil {
				t.Fatal(err)
			}
		}
		if deleted, err := s.DeleteLabels(t.Context(), label("u2", "ann", 0)); deleted != 1 || err != nil {
			t.Fatalf("deleted %d: %v", deleted, err)
		}
		got, err := s.Labels(t.Context(), "m", "e")
		if err != nil || len(got) != 2 {
			t.Fatalf("got %v, %v", got, err)
		}
		got[0].Fields = results.JSON(strings.Join(strings.Fields(string(got[0].Fields)), ""))
		if got[0] != again || got[1] != label("it's ?", "bob", 2) {
			t.Errorf("got %+v", got)
		}
	})
}
