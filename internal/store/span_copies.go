package store

import (
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/trace"
)

// randomID matches the ids that are never used twice: those of OpenTelemetry, UUIDs, and the hashes that `load` makes.
const randomID = `[0-9a-fA-F]{16}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}`

// copyRanking is what decides between rows with the same ids, as SQL over the spans table.
type copyRanking struct {
	Near surroundings
	// Occasion differs between two spans that only share their ids.
	Occasion string
	// Messages grows with the GenAI events of a copy, such as those that it took from log records.
	Messages string
}

// rankedCopy is a row that has the ids of another.
type rankedCopy struct {
	spanRow
	// Place is 1 for the copy of a span that is kept.
	Place         int  `db:"place"`
	FewerMessages bool `db:"fewer_messages"`
}

// dropCopies leaves one copy of each span that the batch has, and accounts for the batch.
func (tx *Tx) dropCopies(ctx context.Context, batch *spanBatch) (results.Saved, error) {
	saved := results.Saved{Read: batch.count, Stored: batch.count}
	near := batch.surroundings()
	differ, err := selectAll[bool](ctx, tx, "whether span copies differ", near)
	if err != nil || len(differ) == 0 {
		return saved, err
	}
	// Copies that are all alike, as when a file is loaded again, are ranked without reading their attributes.
	ranking := copyRanking{Near: near, Occasion: "0", Messages: "0"}
	if differ[0] {
		ranking.Messages = tx.messageEvents()
		ranking.Occasion, err = tx.occasion()
		if err != nil {
			return saved, err
		}
	}
	copies, err := selectAll[rankedCopy](ctx, tx, "ranked span copies", ranking)
	if err != nil {
		return saved, err
	}
	var outdated []spanRow
	for _, row := range copies {
		if row.Place > 1 {
			outdated = append(outdated, row.spanRow)
		}
		if row.Arrival >= near.First && row.Arrival <= near.Last {
			countCopy(&saved, row)
		}
	}
	if saved.Stored == 0 {
		return saved, nil
	}
	return saved, tx.changeSpans(ctx, "delete spans", near, outdated)
}

// countCopy takes in a row of the batch that is either outdated, or kept beside another span with its ids.
func countCopy(s *results.Saved, row rankedCopy) {
	if row.Place == 1 {
		s.ReusedIDs++
		return
	}
	s.Stored--
	if row.FewerMessages {
		s.KeptMessages++
	}
}

// occasion is the second in which a span starts, unless its ids are random. Other ids may start
// again in each export, so they alone do not say that two rows are one span.
func (tx *Tx) occasion() (string, error) {
	pattern, err := dialects.ParsePattern(randomID)
	if err != nil {
		return "", err
	}
	d := tx.Warehouse
	const ids = "(trace_id || ' ' || span_id)"
	isPaddedCounter := d.Contains(ids, "00000000", true)
	origin := time.Unix(0, 0)
	return fmt.Sprintf("case when %s and not %s then %s else %s end",
		d.Matches(ids, pattern), isPaddedCounter, d.Time(origin), d.Bin("start_time", time.Second, origin)), nil
}

// messageEvents counts the GenAI events of a span.
func (tx *Tx) messageEvents() string {
	d := tx.Warehouse
	events := d.Elements(d.JSONAt("attributes", []string{trace.EventsKey}))
	name := d.JSONText("span_event", []string{"name"})
	mark := fmt.Sprintf("case when left(%s, %d) = %s then 'x' end", name, len(trace.MessageEventPrefix), d.String(trace.MessageEventPrefix))
	return "coalesce(length(" + d.JoinEach(events, "span_event", mark, "") + "), 0)"
}
