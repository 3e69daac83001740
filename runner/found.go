package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/trace"
)

// An evaluator that never finds its field would report nothing for ever, and
// look healthy. That is a wrong mapping, so the run fails.

// saw notes whether a unit had the evaluator's fields.
func (e *evaluator) saw(missingField string) {
	if missingField == "" {
		e.found = true
	} else {
		e.missingField = missingField
	}
}

func (x *run) neverFound() []*evaluator {
	return slices.DeleteFunc(slices.Clone(x.evaluators), func(e *evaluator) bool { return e.found || e.missingField == "" })
}

// recallFound asks earlier runs about the evaluators that have found nothing in this one.
func (x *run) recallFound(ctx context.Context) error {
	var names []string
	for _, e := range x.neverFound() {
		if !slices.Contains(trace.StoredFields, e.missingField) || x.reader.Spans.Has(e.missingField) {
			names = append(names, e.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	found, err := x.store.EverEvaluated(ctx, x.monitor.Name, names)
	for _, e := range x.evaluators {
		e.found = e.found || slices.Contains(found, e.Name)
	}
	return err
}

// errNothingScored marks the failure of a run that published its buckets, in which an evaluator gave no score at all.
var errNothingScored = errors.New("nothing was scored")

func (x *run) checkSomethingWasScored() error {
	var failures []error
	for _, e := range x.neverFound() {
		failures = append(failures, fmt.Errorf("%w: %s has never found %s in any unit; check the filters, and %s", errNothingScored, e.Name, e.missingField, x.whereMissing(e)))
	}
	for _, e := range x.evaluators {
		if e.Judge != nil && e.total.Scored == 0 && e.total.Errors > 0 {
			failures = append(failures, fmt.Errorf("%w: every judgment of %s failed, for example: %s", errNothingScored, e.Name, e.total.FirstError))
		}
	}
	return errors.Join(failures...)
}

// whereMissing says where the field comes from that an evaluator's units lacked, if any did.
func (x *run) whereMissing(e *evaluator) string {
	switch {
	case e.missingField == "":
		return ""
	case slices.Contains(trace.TranscriptFields, e.missingField):
		return x.reader.Spans.Mapping("output")
	}
	return x.reader.Spans.Mapping(e.missingField)
}
