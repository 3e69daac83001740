package scoring

import (
	"context"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace"
)

// Emit takes a unit, its place in the sequence, and a verdict for each of the job's judges.
type Emit = func(index int, u *trace.Unit, verdicts []judge.Verdict) error

const (
	// Units are looked up in the log a chunk at a time. Chunks start small, so
	// that calls start at once, except where each statement is billed.
	firstChunk   = 256
	largestChunk = 1024
	meteredChunk = 16384
	chunkBytes   = 32 << 20
	// underWayBytes bounds the units that are being judged. Each counts for at least smallestUnit.
	underWayBytes = 128 << 20
	smallestUnit  = 32 << 10
)

// task is a unit, with a case for each judge that applies.
type task struct {
	index    int
	unit     *trace.Unit
	cases    []*judge.Case
	caseLogs []*caseLog
	verdicts []judge.Verdict
	size     int

	left     int
	finished bool // every case has a verdict
}

// Score judges units, starting them in order. It calls emit once for each, in
// any order but never concurrently. At a limit it finishes the calls in flight
// and returns ErrBudget; units that are not finished are not emitted.
func (e *Engine) Score(ctx context.Context, job Job, units iter.Seq2[*trace.Unit, error], emit Emit) (Tally, error) {
	var models []string
	for _, j := range job.Judges {
		if err := j.Ready(job.Settings); err != nil {
			return Tally{}, err
		}
		models = append(models, j.Models()...)
	}
	s, err := e.begin(ctx, job, models)
	if err != nil {
		return Tally{}, err
	}
	d := &dispatcher{session: s, emit: emit, underWay: semaphore.NewWeighted(underWayBytes)}
	chunks := make(chan []*task)
	s.feeding.Store(true)
	d.workers.Go(func() {
		defer s.feeding.Store(false)
		for chunk := range chunks {
			for i, t := range chunk {
				d.start(t)
				chunk[i] = nil
			}
		}
	})
	s.fail(s.read(units, chunks))
	close(chunks)
	d.workers.Wait()
	return s.end()
}

// read writes prompts and looks them up, one chunk ahead of the calls.
func (s *session) read(units iter.Seq2[*trace.Unit, error], chunks chan<- []*task) error {
	var chunk []*task
	unknown := map[string]*caseLog{}
	index := 0
	bytes := 0
	limit := firstChunk
	if s.Store.Warehouse.Traits().Metered {
		limit = meteredChunk
	}
	send := func() error {
		if err := s.lookUp(unknown); err != nil {
			return err
		}
		chunks <- chunk
		chunk = nil
		unknown = map[string]*caseLog{}
		bytes = 0
		limit = max(limit, min(2*limit, largestChunk))
		return nil
	}
	for unit, err := range units {
		if err != nil || s.stopped() {
			return err
		}
		t := s.prepare(index, unit, unknown)
		chunk = append(chunk, t)
		index += 1
		bytes += t.size
		if len(chunk)*max(len(s.Judges), 1) >= limit || bytes >= chunkBytes {
			if err := send(); err != nil {
				return err
			}
		}
	}
	return send()
}

func (s *session) prepare(index int, unit *trace.Unit, unknown map[string]*caseLog) *task {
	n := len(s.Judges)
	t := &task{index: index, unit: unit, cases: make([]*judge.Case, n), caseLogs: make([]*caseLog, n), verdicts: make([]judge.Verdict, n), left: 1, finished: true}
	for i, j := range s.Judges {
		c, missing := j.Open(unit)
		if c == nil {
			t.verdicts[i] = judge.NotApplicable(missing)
			continue
		}
		d, created := s.hold(c.Key)
		if created {
			unknown[c.Key] = d
		}
		t.cases[i] = c
		t.caseLogs[i] = d
		t.size += c.Size()
		t.left += 1
	}
	return t
}

type dispatcher struct {
	*session
	underWay *semaphore.Weighted
	workers  sync.WaitGroup

	emitMu     sync.Mutex
	emit       Emit
	emitFailed bool
}

func (t *task) weight() int64 { return int64(min(max(t.size, smallestUnit), underWayBytes)) }

// start returns once each of a unit's cases has ended or sent its first call,
// so that the budget goes to units in order, and no more start than a model takes.
func (d *dispatcher) start(t *task) {
	if d.stopped() || d.underWay.Acquire(d.running, t.weight()) != nil {
		return
	}
	for i, c := range t.cases {
		if c == nil {
			continue
		}
		begun := make(chan struct{})
		who := &asker{session: d.session, caseLog: t.caseLogs[i], evaluator: d.Judges[i].Name(), unitID: t.unit.ID, begun: sync.OnceFunc(func() { close(begun) })}
		d.workers.Go(func() {
			var err error
			t.verdicts[i], err = c.Decide(who.ask)
			d.fail(err)
			d.release(c.Key)
			who.begun()
			d.finish(t, err)
		})
		<-begun
	}
	d.finish(t, nil)
}

func (d *dispatcher) finish(t *task, err error) {
	d.emitMu.Lock()
	defer d.emitMu.Unlock()
	t.finished = t.finished && err == nil
	t.left--
	if t.left > 0 {
		return
	}
	d.underWay.Release(t.weight())
	if t.finished && !d.DryRun && !d.emitFailed {
		if err := d.emit(t.index, t.unit, t.verdicts); err != nil {
			d.emitFailed = true
			d.halt(err)
		}
	}
}
