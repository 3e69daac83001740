package server

import (
	"strconv"

	"github.com/assay/assay/internal/results"
)

const (
	largestPage   = 1000
	largestOffset = 100_000
)

func (q *query) page(size int) results.Page {
	return results.Page{Limit: q.integer("limit", size, 1, largestPage), Offset: q.integer("offset", 0, 0, largestOffset)}
}

// pager links to the parts of a list before and after the one shown.
type pager struct {
	Previous, Next string
	First, Last    int
}

// oneMore asks for a row past the page, which tells whether another page follows without counting them all.
func oneMore(page results.Page) results.Page {
	return results.Page{Limit: page.Limit + 1, Offset: page.Offset}
}

// turn cuts rows that were read with oneMore down to the page.
func turn[Row any](r *request, page results.Page, rows []Row) ([]Row, pager) {
	var p pager
	if page.Offset > 0 {
		p.Previous = relink(r.URL, "offset", strconv.Itoa(max(0, page.Offset-page.Limit)))
	}
	if len(rows) > page.Limit {
		rows = rows[:page.Limit]
		p.Next = relink(r.URL, "offset", strconv.Itoa(page.Offset+page.Limit))
	}
	p.First = page.Offset + 1
	p.Last = page.Offset + len(rows)
	return rows, p
}
