package store

import (
	"context"

	"github.com/assay/assay/internal/bucket"
)

// DoneBuckets lists, by monitor, the finished buckets that lie inside its window.
func (s *Store) DoneBuckets(ctx context.Context, windows map[string]bucket.Range) (map[string][]Bucket, error) {
	type window struct {
		bucket.Range
		Monitors []string
	}
	sharing := map[bucket.Range][]string{}
	for monitor, r := range windows {
		sharing[r] = append(sharing[r], monitor)
	}
	var shared []window
	for r, monitors := range sharing {
		shared = append(shared, window{r, monitors})
	}
	rows, err := selectAll[Bucket](ctx, s, "done buckets", shared)
	found := map[string][]Bucket{}
	for _, b := range rows {
		found[b.Monitor] = append(found[b.Monitor], b)
	}
	return found, err
}
