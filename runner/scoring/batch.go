package scoring

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
)

const (
	batchShare = 0.5 // of the usual price
	// A batch is far smaller than providers allow, since it is held in memory.
	batchCalls   = 10_000
	batchBytes   = 48 << 20
	batchTimeout = 10 * time.Minute
	// batchGrace is how long a provider may take to list a batch that it has accepted.
	batchGrace  = 2 * time.Minute
	resultsKept = 29 * 24 * time.Hour
)

// queue holds the calls of a model's next batch.
type queue struct {
	mu       sync.Mutex
	requests map[string]*judge.Request
	rows     []results.Verdict
	bytes    int
	reserved float64
}

func (x *exchange) enqueue() error {
	worst := x.worstCost() * batchShare
	if err := x.Allowance.take(x.Monitor); err != nil {
		return err
	}
	if err := x.dailyBudget.reserve(worst); err != nil {
		return err
	}
	x.dailyBudget.settle(worst, worst) // until the batch is collected
	x.hold(x.caseLog.key)
	q := &x.model.batch
	q.mu.Lock()
	if q.requests == nil {
		q.requests = map[string]*judge.Request{}
	}
	request := x.question.Request
	q.requests[x.key] = &request
	q.rows = append(q.rows, x.row())
	q.bytes += len(request.Instructions) + len(request.Prompt)
	if x.dailyBudget.limited() {
		q.reserved += worst
	}
	full := len(q.rows) >= batchCalls || q.bytes >= batchBytes
	q.mu.Unlock()
	if full {
		x.fail(x.submit(x.model))
	}
	return ErrPending
}

// submit writes a batch to the log, and only then sends it.
func (s *session) submit(m *model) error {
	q := &m.batch
	q.mu.Lock()
	requests := q.requests
	rows := q.rows
	b := store.ProviderBatch{
		Tag: rand.Text(), State: store.BatchSubmitting, Monitor: results.Text(s.Monitor.Name), Model: m.name,
		Requests: len(rows), ReservedUSD: q.reserved, CreatedAt: time.Now().Truncate(time.Microsecond),
	}
	q.requests = nil
	q.rows = nil
	q.bytes = 0
	q.reserved = 0
	q.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	for i := range rows {
		rows[i].Status = results.VerdictSubmitted
		rows[i].BatchTag = results.Text(b.Tag)
		rows[i].CreatedAt = b.CreatedAt
		defer s.release(rows[i].CaseKey)
	}
	s.locked(func() { s.batches[b.Tag] = b.State })
	if err := s.withStore(func(ctx context.Context, st *store.Store) error { return st.AnnounceBatch(ctx, b, rows) }); err != nil {
		return err
	}
	provider, err := s.batcher(m)
	if err == nil {
		err = context.Cause(s.running)
	}
	if err != nil {
		return s.abandon(b, err)
	}
	ctx, cancel := context.WithTimeout(s.ctx, batchTimeout)
	defer cancel()
	id, err := provider.Submit(ctx, judge.Batch{Tag: b.Tag, Requests: b.Requests, Created: b.CreatedAt}, requests)
	if err != nil {
		fault := judge.AsFailure(err).Fault
		err = s.batchError(m, err)
		if fault == judge.Unavailable || fault == judge.TimedOut {
			return err // the provider may have it all the same; the next run looks
		}
		return s.abandon(b, err)
	}
	s.count(Tally{Calls: int64(len(rows)), Pending: int64(len(rows))})
	b.ID = results.Text(id)
	b.State = store.BatchSubmitted
	return s.advance(b, 0)
}

func (s *session) batcher(m *model) (judge.Batcher, error) {
	provider, err := s.engine.open(m.name, m.endpoint)
	if batcher, ok := provider.(judge.Batcher); ok || err != nil {
		return batcher, err
	}
	return nil, fmt.Errorf("the model %s takes no batches", m.name)
}

func (s *session) batchError(m *model, err error) error {
	return fmt.Errorf("a batch for the model %s failed: %s", m.name, s.Settings.Scrub(err.Error()))
}

func (s *session) abandon(b store.ProviderBatch, cause error) error {
	b.State = store.BatchAbandoned
	if err := s.advance(b, 0); err != nil {
		return err
	}
	return cause
}

// advance records a batch's state. When it is over, its reservation becomes what it cost.
func (s *session) advance(b store.ProviderBatch, cost float64) error {
	s.locked(func() { s.batches[b.Tag] = b.State })
	return s.withStore(func(ctx context.Context, st *store.Store) error {
		changed, err := st.AdvanceBatch(ctx, b)
		if err != nil || !changed || b.State == store.BatchSubmitted || b.ReservedUSD == 0 {
			return err
		}
		return st.Settle(ctx, store.Reservation{Day: dayOf(b.CreatedAt), Monitor: b.Monitor, USD: cost - b.ReservedUSD})
	})
}

func (s *session) waiting(tag string) (waiting bool) {
	s.locked(func() { waiting = s.batches[tag] == store.BatchSubmitting || s.batches[tag] == store.BatchSubmitted })
	return waiting
}

// collect looks into the batches that hold unanswered calls of the caseLogs,
// once a session, and tells whether the log has gained from it.
func (s *session) collect(caseLogs map[string]*caseLog) (collected bool, err error) {
	tags := map[string]bool{}
	since := time.Now()
	s.mu.Lock()
	for _, d := range caseLogs {
		for _, row := range d.logged {
			answered := func(other results.Verdict) bool {
				return other.Key == row.Key && other.Status != results.VerdictSubmitted && (other.BatchTag != "" || other.Status == results.StatusOK)
			}
			if tag := string(row.BatchTag); row.Status == results.VerdictSubmitted && s.batches[tag] == "" && !slices.ContainsFunc(d.logged, answered) {
				tags[tag] = true
				if row.CreatedAt.Before(since) {
					since = row.CreatedAt
				}
			}
		}
	}
	s.mu.Unlock()
	if len(tags) == 0 {
		return false, nil
	}
	var batches []store.ProviderBatch
	err = s.withStore(func(ctx context.Context, st *store.Store) (err error) {
		batches, err = st.Batches(ctx, since.Add(-time.Hour))
		return err
	})
	for _, b := range batches {
		if m := s.models[b.Model]; err == nil && tags[b.Tag] && m != nil {
			s.locked(func() { s.batches[b.Tag] = b.State })
			if s.waiting(b.Tag) && !s.DryRun {
				err = s.follow(m, b, batches)
				if err != nil && (!s.Batch || !m.Batch) {
					// A job that does not use batches goes on without one that cannot be read.
					s.locked(func() {
						s.batches[b.Tag] = store.BatchAbandoned
						err = nil
					})
				}
				collected = collected || !s.waiting(b.Tag)
			}
		}
	}
	return collected, err
}

// follow saves a batch's results if it has ended. One whose submission was
// interrupted is first looked for among the provider's.
func (s *session) follow(m *model, b store.ProviderBatch, known []store.ProviderBatch) error {
	if time.Since(b.CreatedAt) > resultsKept {
		return s.abandon(b, nil)
	}
	provider, err := s.batcher(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.ctx, batchTimeout)
	defer cancel()
	ids := []string{string(b.ID)}
	if b.ID == "" {
		ids, err = provider.Find(ctx, judge.Batch{Tag: b.Tag, Requests: b.Requests, Created: b.CreatedAt})
		if err != nil {
			return s.batchError(m, err)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return slices.ContainsFunc(known, func(other store.ProviderBatch) bool { return string(other.ID) == id })
		})
	}
	underWay := time.Since(b.CreatedAt) < batchGrace
	for _, id := range ids {
		results, err := provider.Collect(ctx, id)
		if err != nil {
			return s.batchError(m, err)
		}
		if results == nil {
			underWay = true
		} else if ours, err := s.saveResults(m, b, id, results); ours || err != nil {
			return err
		}
	}
	if underWay {
		return nil
	}
	return s.abandon(b, nil)
}

func (s *session) saveResults(m *model, b store.ProviderBatch, id string, bucketResult iter.Seq2[judge.Result, error]) (ours bool, err error) {
	byKey := map[string]judge.Result{}
	for result, err := range bucketResult {
		if err != nil {
			return false, s.batchError(m, err)
		}
		byKey[result.ID] = result
	}
	var tally Tally
	err = s.withStore(func(ctx context.Context, st *store.Store) error {
		rows, err := st.BatchCalls(ctx, b)
		ours = b.ID != "" || slices.ContainsFunc(rows, func(row results.Verdict) bool { return byKey[row.Key].ID != "" })
		if err != nil || !ours {
			return err
		}
		for i, row := range rows {
			rows[i] = batchResult(row, byKey[row.Key], m)
			rows[i].Message = results.Text(s.Settings.Scrub(string(rows[i].Message)))
			tally.Add(tallyOf(rows[i]))
		}
		return st.SaveVerdicts(ctx, rows)
	})
	if err != nil || !ours {
		return ours, err
	}
	s.count(tally)
	b.ID = results.Text(id)
	b.State = store.BatchCollected
	return true, s.advance(b, tally.CostUSD)
}

func batchResult(row results.Verdict, result judge.Result, m *model) results.Verdict {
	row.CreatedAt = time.Now()
	switch {
	case result.ID == "":
		row.Status = results.VerdictDiscarded
		row.Message = "the batch ended without this call"
	case result.Err != nil:
		row.Status = results.VerdictDiscarded
		row.Message = results.Text(result.Err.Error())
	default:
		row = withReply(row, result.Reply, m, batchShare)
		if result.Reply.Stop != judge.Finished {
			row.Status = results.VerdictDiscarded
			row.Message = "the reply was cut off, broken off, refused or filtered"
		}
	}
	return row
}
