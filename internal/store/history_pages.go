package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/results"
)

// maxPageSegments keeps a page's statement short.
const maxPageSegments = 500

// historyPages reads the segments that a history left out.
type historyPages struct {
	ctx     context.Context
	store   *Store
	query   results.HistoryQuery
	from    time.Time
	history *results.History
}

type pageRequest struct {
	results.HistoryQuery
	results.SegmentChoice
	From time.Time
}

// Each reads the pages anew each time.
func (p historyPages) Each(choice results.SegmentChoice, use func(*results.History) error) error {
	sizes, err := p.sizesOf(choice)
	if err != nil {
		return err
	}
	segments := slices.Sorted(maps.Keys(sizes))
	for len(segments) > 0 {
		count := p.fit(segments, sizes)
		request := pageRequest{p.query, results.SegmentChoice{Names: segments[:count]}, p.from}
		pages, err := p.store.readHistories(p.ctx, p.from, []results.HistoryQuery{p.query}, "history page", request)
		if err != nil {
			return err
		}
		if err := use(pages[0]); err != nil {
			return err
		}
		segments = segments[count:]
	}
	return nil
}

// sizesOf gives the most readings that each chosen segment can have.
func (p historyPages) sizesOf(choice results.SegmentChoice) (map[string]int64, error) {
	type segmentSize struct {
		Segment  string `db:"segment"`
		Readings int64  `db:"readings"`
	}
	sizes := map[string]int64{}
	for _, segment := range choice.Names {
		sizes[segment] = int64(len(p.history.Published))
	}
	request := pageRequest{p.query, results.SegmentChoice{Since: choice.Since}, p.from}
	recent, err := selectAll[segmentSize](p.ctx, p.store, "segment sizes", request)
	for _, size := range recent {
		sizes[size.Segment] = size.Readings
	}
	return sizes, err
}

// fit tells how many of the first segments make a page.
func (p historyPages) fit(segments []string, sizes map[string]int64) int {
	var readings int64
	for i, segment := range segments {
		readings += sizes[segment]
		if i > 0 && readings > p.query.PageSize || i == maxPageSegments {
			return i
		}
	}
	return len(segments)
}
