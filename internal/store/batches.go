package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// The values of Batch.State.
const (
	BatchSubmitting = "submitting" // the provider may or may not have it
	BatchSubmitted  = "submitted"
	BatchCollected  = "collected"
	BatchAbandoned  = "abandoned" // the provider never took it
)

// ProviderBatch is a row of batches: calls sent together to a provider's batch API.
type ProviderBatch struct {
	Tag         string       `db:"batch_tag"`
	ID          results.Text `db:"batch_id"` // the provider's
	State       string       `db:"state"`
	Monitor     results.Text `db:"monitor"`
	Model       string       `db:"model"` // its name under [models]
	Requests    int          `db:"requests"`
	ReservedUSD float64      `db:"reserved_usd"`
	CreatedAt   time.Time    `db:"created_at"`
}

// AnnounceBatch records a batch and its calls before it is submitted, so that a crash cannot lead to submitting it twice.
func (s *Store) AnnounceBatch(ctx context.Context, b ProviderBatch, calls []results.Verdict) error {
	if err := appendRows(ctx, s, "batches", []ProviderBatch{b}); err != nil {
		return err
	}
	return s.SaveVerdicts(ctx, calls)
}

// Batches lists those created since a time.
func (s *Store) Batches(ctx context.Context, since time.Time) ([]ProviderBatch, error) {
	return selectAll[ProviderBatch](ctx, s, "batches since", since)
}

// BatchCalls returns the calls that were announced with a batch.
func (s *Store) BatchCalls(ctx context.Context, b ProviderBatch) ([]results.Verdict, error) {
	return selectAll[results.Verdict](ctx, s, "verdicts of batch", b)
}

// AdvanceBatch writes a batch's id and state, and is false if it was already over.
func (s *Store) AdvanceBatch(ctx context.Context, b ProviderBatch) (bool, error) {
	changed, err := s.exec(ctx, "advance batch", b)
	return changed > 0, err
}
