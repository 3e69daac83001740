package store

import (
	"context"
	"time"

	"github.com/assay/assay/internal/results"
)

// Reservation is a row of reservations: money set aside or, if negative, given back.
type Reservation struct {
	Day     time.Time    `db:"day"` // midnight UTC
	Monitor results.Text `db:"monitor"`
	RunID   results.Text `db:"run_id"`
	USD     float64      `db:"usd"`
}

// Spent is the dollars that were spent or set aside in a day.
type Spent struct {
	Project float64 `db:"project"`
	Monitor float64 `db:"monitor"`
}

// Reserve sets aside as much as grant decides, one runner at a time, and returns that.
func (s *Store) Reserve(ctx context.Context, r Reservation, grant func(Spent) float64) (float64, error) {
	err := s.Exclusively(ctx, func(tx *Tx) error {
		spent, err := selectOne[Spent](ctx, tx, "spent in day", struct {
			Day     time.Time
			Monitor string
		}{r.Day, string(r.Monitor)})
		if err != nil {
			return err
		}
		r.USD = grant(spent)
		return tx.Settle(ctx, r)
	})
	return r.USD, err
}

// Settle corrects a day's reservations by an amount.
func (t *tables) Settle(ctx context.Context, r Reservation) error {
	if r.USD == 0 {
		return nil
	}
	return appendRows(ctx, t, "reservations", []Reservation{r})
}
