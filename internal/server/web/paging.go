package web

import (
	"strconv"

	"github.com/assay/assay/internal/results"
)

const (
	largestPage   = 1000
	largestOffset = 100_000
)

func (q *Query) Page(size int) results.Page {
	return results.Page{Limit: q.Integer("limit", size, 1, largestPage), Offset: q.Integer("offset", 0, 0, largestOffset)}
}

// Pager links to the parts of a list before and after the one shown.
type Pager struct {
	Previous, Next string
	First, Last    int
}

// OneMore asks for a row past the page, which tells whether another page follows without counting them all.
func OneMore(page results.Page) results.Page {
	return results.Page{Limit: page.Limit + 1, Offset: page.Offset}
}

// Turn cuts rows that were read with oneMore down to the page.
func Turn[Row any](r *Request, page results.Page, rows []Row) ([]Row, Pager) {
	var p Pager
	if page.Offset > 0 {
		p.Previous = Relink(r.URL, "offset", strconv.Itoa(max(0, page.Offset-page.Limit)))
	}
	if len(rows) > page.Limit {
		rows = rows[:page.Limit]
		p.Next = Relink(r.URL, "offset", strconv.Itoa(page.Offset+page.Limit))
	}
	p.First = page.Offset + 1
	p.Last = page.Offset + len(rows)
	return rows, p
}
