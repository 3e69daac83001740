package store

import (
	"context"

	"github.com/assay/assay/internal/bucket"
	"github.com/assay/assay/internal/results"
)

// DoneBuckets lists, by monitor, the finished buckets that lie inside its window.
func (s *Store) DoneBuckets(ctx context.Context, windows map[string]bucket.Range) (map[string][]results.Bucket, error) {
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
	rows, err := selectAll[results.Bucket](ctx, s, "done buckets", shared)
	found := map[string][]results.Bucket{}
	for _, b := range rows {
		found[b.Monitor] = append(found[b.Monitor], b)
	}
	return found, err
}
