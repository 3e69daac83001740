package store

import (
	"context"
	"time"
)

// Leftovers is what a monitor has left open: alerts, or else something that a channel was told.
type Leftovers struct {
	Monitor    string `db:"monitor"`
	OpenAlerts int    `db:"open_alerts"`
	// LastRun is when any runner last tried it, and Definition the text of its file then.
	LastRun    time.Time `db:"last_run"`
	Definition Text      `db:"definition"`
}

// Leftovers looks at all monitors but some, and at what some channels were told.
func (s *Store) Leftovers(ctx context.Context, except, channels []string) ([]Leftovers, error) {
	return selectAll[Leftovers](ctx, s, "leftovers", struct{ Except, Channels []string }{except, channels})
}
