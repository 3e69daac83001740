package store

import (
	"context"
	"maps"
	"slices"
	"time"
)

// maxPageSegments keeps a page's statement short.
const maxPageSegments = 500

// SegmentChoice says which segments' histories are needed. Its zero value chooses all.
type SegmentChoice struct {
	// Since chooses the segments with a reading in that bucket or a later one.
	Since time.Time
	// Names are chosen too, however long ago their last reading was.
	Names []string
}

// historyPages reads the segments that a history left out.
type historyPages struct {
	// limit is how many readings a page holds, unless one segment has more.
	limit int64
	sizes func(since time.Time) ([]segmentSize, error)
	read  func(segments []string) (*History, error)
}

type segmentSize struct {
	Segment  string `db:"segment"`
	Readings int64  `db:"readings"`
}

func (s *Store) historyPages(ctx context.Context, from time.Time, query HistoryQuery) historyPages {
	type request struct {
		HistoryQuery
		SegmentChoice
		From time.Time
	}
	return historyPages{
		limit: query.PageSize,
		sizes: func(since time.Time) ([]segmentSize, error) {
			return selectAll[segmentSize](ctx, s, "segment sizes", request{query, SegmentChoice{Since: since}, from})
		},
		read: func(segments []string) (*History, error) {
			pages, err := s.readHistories(ctx, 1, query.Ranked, "history page", request{query, SegmentChoice{Names: segments}, from})
			if err != nil {
				return nil, err
			}
			return pages[0], nil
		},
	}
}

// EachPage calls use with the history. If that left its segments out, it goes on with the Readings,
// Learnt and States of the chosen ones, a page at a time. Those are read anew each time.
func (h *History) EachPage(choice SegmentChoice, use func(*History) error) error {
	err := use(h)
	if err != nil || !h.paged {
		return err
	}
	sizes, err := h.sizesOf(choice)
	if err != nil {
		return err
	}
	segments := slices.Sorted(maps.Keys(sizes))
	for len(segments) > 0 {
		count := h.pages.fit(segments, sizes)
		page, err := h.pages.read(segments[:count])
		if err != nil {
			return err
		}
		if err := use(page); err != nil {
			return err
		}
		segments = segments[count:]
	}
	return nil
}

// sizesOf gives the most readings that each chosen segment can have.
func (h *History) sizesOf(choice SegmentChoice) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, segment := range choice.Names {
		sizes[segment] = int64(len(h.Published))
	}
	recent, err := h.pages.sizes(choice.Since)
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
		if i > 0 && readings > p.limit || i == maxPageSegments {
			return i
		}
	}
	return len(segments)
}
