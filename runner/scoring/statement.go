package scoring

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/source"
)

const (
	statementCalls   = 500
	statementBytes   = 700 << 10
	statementTimeout = 10 * time.Minute
)

// gathering collects calls for a provider that answers many with one statement.
type gathering struct {
	sending sync.Mutex // one statement at a time

	mu   sync.Mutex
	open *statement
}

type statement struct {
	requests []*judge.Request
	bytes    int
	joined   time.Time
	full     chan struct{}

	done    chan struct{}
	results []judge.Result
	err     error
}

// sendWithOthers joins the open statement. The call that opened it sends it.
func (x *exchange) sendWithOthers(provider judge.InWarehouse) (judge.Reply, error) {
	g := &x.model.statement
	request := &x.question.Request
	g.mu.Lock()
	if g.open == nil {
		g.open = &statement{full: make(chan struct{}), done: make(chan struct{})}
	}
	st := g.open
	place := len(g.open.requests)
	st.requests = append(st.requests, request)
	st.joined = time.Now()
	st.bytes += len(request.Instructions) + len(request.Prompt)
	if st.bytes >= statementBytes || len(st.requests) == statementCalls {
		g.open = nil
		close(st.full)
	}
	g.mu.Unlock()
	if !x.isProbe {
		x.begun()
	}
	if place == 0 {
		for !x.gathered(st) {
		}
		g.sending.Lock()
		st.err = context.Cause(x.running)
		if st.err == nil {
			ctx, cancel := context.WithTimeout(x.ctx, max(statementTimeout, x.model.Timeout.Duration))
			st.results, st.err = x.callAll(ctx, provider, st.requests)
			cancel()
		}
		g.sending.Unlock()
		close(st.done)
	}
	<-st.done
	if st.err != nil || len(st.results) != len(st.requests) {
		return judge.Reply{}, &judge.Failure{Fault: judge.Fatal, Message: cmp.Or(st.err, judge.ErrNoVerdict).Error()}
	}
	return st.results[place].Reply, st.results[place].Err
}

// gathered waits a moment, and closes the statement if it is full or no call has joined it lately.
func (x *exchange) gathered(st *statement) bool {
	const moment = 50 * time.Millisecond
	select {
	case <-st.full:
		return true
	case <-time.After(moment):
	}
	g := &x.model.statement
	g.mu.Lock()
	defer g.mu.Unlock()
	if quiet := time.Since(st.joined); g.open == st && (quiet >= 2*time.Second || quiet >= moment && !x.feeding.Load()) {
		g.open = nil
	}
	return g.open != st
}

// callAll sends requests to the warehouse if that is on Snowflake, and otherwise to a source that is.
func (s *session) callAll(ctx context.Context, provider judge.InWarehouse, requests []*judge.Request) ([]judge.Result, error) {
	name := s.Settings.SnowflakeSource(s.Monitor.Agent)
	if name == "" || s.Store.Warehouse.Name() == "snowflake" {
		return provider.CallAll(ctx, s.Store.Warehouse, requests)
	}
	db, err := s.OpenSource(ctx, name)
	if err != nil {
		return nil, &source.Error{Source: name, Err: err}
	}
	return provider.CallAll(ctx, db.Engine, requests)
}
