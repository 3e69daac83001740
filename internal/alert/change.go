package alert

import (
	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// The values of Change.Event.
const (
	Opened   = "opened"
	Resolved = "resolved"
)

// Change is an alert that opened or resolved. One that was found already over
// is a single change: Opened, in the resolved state.
type Change struct {
	Event string `json:"event"`
	results.Alert
	// Send tells whether people are to be told.
	Send bool `json:"sent"`
	// Examples are the worst units, for the first few alerts that a condition opens.
	Examples []results.Score `json:"examples,omitempty"`
}

// Spans joins the buckets of the chosen alerts, as far as they are within a range.
func Spans(alerts []results.Alert, calendar bucket.Calendar, within bucket.Range, chosen func(results.Alert) bool) []bucket.Range {
	var spans []bucket.Range
	for _, a := range alerts {
		span := bucket.Range{Start: bucket.Later(a.FirstBucket, within.Start), End: bucket.Earlier(calendar.At(a.LastBucket).End, within.End)}
		if chosen(a) && span.Length() > 0 {
			spans = append(spans, span)
		}
	}
	return bucket.Merge(spans)
}
