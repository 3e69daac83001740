package store

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// Publication is the results of some buckets. Its sequences can be read more than once.
type Publication struct {
	// Replaced are the buckets whose results these are.
	Replaced []bucket.Range
	// Evaluators are those whose rows are replaced; a removed evaluator's rows stay.
	Evaluators     []string
	Scores         iter.Seq2[*results.Score, error]
	Metrics        iter.Seq2[*results.BucketMetric, error]
	SegmentMetrics iter.Seq2[*results.SegmentMetric, error]
	// Buckets are the states of the replaced buckets, and of any that are left for later.
	Buckets []results.Bucket
	// Fresh says that none of Buckets has any rows yet, so that nothing need be deleted.
	Fresh         bool
	FollowedUntil time.Time
}

// Publish writes all of a publication or none of it, if the lease still holds.
func (l *Lease) Publish(ctx context.Context, p *Publication) error {
	fence := struct {
		*Publication
		Lease *Lease
		Span  bucket.Range
	}{Publication: p, Lease: l}
	if merged := bucket.Merge(p.Replaced); len(merged) > 0 {
		fence.Span = bucket.Range{Start: merged[0].Start, End: merged[len(merged)-1].End}
	}
	return l.store.Transact(ctx, func(tx *Tx) error {
		steps := []func() error{
			func() error { return l.fence(ctx, &tx.tables, "fence publication", fence) },
			func() error { return l.deleteResults(ctx, tx, p) },
			func() error { return appendStream(ctx, tx, "metrics", p.Metrics) },
			func() error { return appendStream(ctx, tx, "segment_metrics", p.SegmentMetrics) },
			func() error { return appendRows(ctx, tx, "buckets", p.Buckets) },
		}
		// Scores are the slow part. Where the fence would hold up every other monitor, they go before it.
		place := len(steps)
		if tx.Warehouse.StoreTraits().LocksTables {
			place = 0
		}
		for _, step := range slices.Insert(steps, place, func() error { return appendStream(ctx, tx, "scores", p.Scores) }) {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Lease) deleteResults(ctx context.Context, tx *Tx, p *Publication) error {
	type deletion struct {
		*Lease
		Table      string
		Ranges     []bucket.Range
		Evaluators []string
	}
	var marked []bucket.Range
	for _, b := range p.Buckets {
		marked = append(marked, b.Range())
	}
	for _, d := range []deletion{
		{l, "scores", p.Replaced, p.Evaluators},
		{l, "metrics", p.Replaced, p.Evaluators},
		{l, "segment_metrics", p.Replaced, p.Evaluators},
		{l, "buckets", marked, nil},
	} {
		if p.Fresh || len(d.Ranges) == 0 {
			continue
		}
		if _, err := tx.exec(ctx, "delete results", d); err != nil {
			return err
		}
	}
	return nil
}

// Definition is a row of monitors.
type Definition struct {
	Monitor     string       `db:"monitor"`
	Description results.Text `db:"description"`
	Agent       string       `db:"agent"`
	Scope       string       `db:"scope"`
	Priority    results.Text `db:"priority"`
	Tags        results.JSON `db:"tags"`
	Definition  string       `db:"definition"`
	UpdatedAt   time.Time    `db:"updated_at"`
}

// Define replaces the monitor's row in monitors.
func (l *Lease) Define(ctx context.Context, definition Definition) error {
	return l.store.Transact(ctx, func(tx *Tx) error {
		if err := l.fence(ctx, &tx.tables, "renew lease", l); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, "delete monitor", l.Monitor); err != nil {
			return err
		}
		return appendRows(ctx, tx, "monitors", []Definition{definition})
	})
}

// LastDefinition is the text of a monitor's file as it last ran, or "".
func (s *Store) LastDefinition(ctx context.Context, monitor string) (string, error) {
	texts, err := selectAll[results.Text](ctx, s, "last definition", monitor)
	if len(texts) == 0 {
		return "", err
	}
	return string(texts[0]), nil
}

// EverEvaluated returns those of a monitor's evaluators that have ever had a unit to evaluate.
func (s *Store) EverEvaluated(ctx context.Context, monitor string, evaluators []string) ([]string, error) {
	return selectAll[string](ctx, s, "evaluators that found their field", struct {
		Monitor    string
		Evaluators []string
	}{monitor, evaluators})
}
