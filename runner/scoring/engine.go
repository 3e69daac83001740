// Package scoring gets verdicts for units: from the verdict log if they were paid for, and otherwise from a model.
//
// No verdict is paid for twice. A case is one judge's question about one unit, and its key is a hash of the
// model, the parameters and the prompt. The key is looked up before any call, and units with the same key share
// one call. Each reply is appended to the log soon after it arrives, whatever then becomes of the run, and new
// calls wait while saving is behind. So a crash loses the calls in flight and about a second's replies, or 30
// seconds' where statements are billed.
//
// Limits come first. A call is taken from the allowance, and its likely cost from the day's budget, before it is
// sent. Units start in the order given, so a job that stops at a limit has judged the start of the sample,
// which is itself a fair sample. A unit is emitted once, and only when each of its judges has a verdict.
package scoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/evaluators/judge/pace"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

var (
	// ErrBudget ends a job that reached calls_per_run or usd_per_day.
	ErrBudget = errors.New("stopped at the budget")
	// ErrPending ends a job some of whose units wait in a provider's batch.
	ErrPending = errors.New("verdicts are waiting in a provider's batch; a later run collects them")
)

// Engine holds what a process has learned of each model. It is safe for concurrent use.
type Engine struct {
	providers judge.Providers

	mu        sync.Mutex
	endpoints map[string]*endpoint
	limiters  map[string]*pace.Limiter
}

// NewEngine should be called once a process, so that all jobs share each model's limits.
func NewEngine(providers judge.Providers) *Engine {
	return &Engine{providers: providers, endpoints: map[string]*endpoint{}, limiters: map[string]*pace.Limiter{}}
}

// Job says what to judge with, and under which limits.
type Job struct {
	// Store may be pinned; nothing else may use it until the job ends.
	Store *store.Store
	// OpenSource is how a model that runs in Snowflake is reached, where the store is elsewhere.
	OpenSource source.Opener
	Settings   *monitors.Settings
	Monitor    *monitors.Monitor
	Judges     []*judge.Judge
	// RunID is empty outside a run. Then a failure uses up no try, and is always tried again.
	RunID string
	// Allowance is nil for a job that has the project's calls_per_run to itself.
	Allowance *Allowance
	// DryRun makes no call and emits nothing; the tally is a prediction.
	DryRun bool
	// Fresh neither reads the log nor adds to what later jobs reuse.
	Fresh bool
	// RetryAll gives one more try to the cases that earlier runs gave up on.
	RetryAll bool
	// Batch lets models with batch = true leave units for a later job.
	Batch bool
}

// Tally counts a job's calls. Those that were refused and sent again count once.
type Tally struct {
	Calls, CacheHits               int64
	PromptTokens, CompletionTokens int64
	// Pending counts the calls that wait in a batch.
	Pending int64
	CostUSD float64
}

// Add counts another job's calls too.
func (t *Tally) Add(other Tally) {
	t.Calls += other.Calls
	t.CacheHits += other.CacheHits
	t.PromptTokens += other.PromptTokens
	t.CompletionTokens += other.CompletionTokens
	t.Pending += other.Pending
	t.CostUSD += other.CostUSD
}

// endpoint is one table under [models].
type endpoint struct {
	*monitors.Model
	fingerprint string
	limiter     *pace.Limiter
	// room is how many tokens a reply gets. It grows for a model whose replies are cut off.
	room atomic.Int64

	mu       sync.Mutex
	provider judge.Provider
}

func (e *Engine) endpoint(m *monitors.Model) *endpoint {
	settings, _ := json.Marshal(m)
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.endpoints[string(settings)]; known != nil {
		return known
	}
	ceilings := pace.Ceilings{Concurrency: m.Concurrency, RequestsPerMinute: m.RequestsPerMinute, TokensPerMinute: m.TokensPerMinute}
	if m.Provider == "ollama" { // it answers one call at a time unless told otherwise
		ceilings.First = 2
	}
	served := judge.Hash(m.Provider, m.BaseURL, m.Model, m.APIKey, m.Project, m.Location, fmt.Sprint(ceilings))
	if e.limiters[served] == nil {
		e.limiters[served] = pace.New(ceilings)
	}
	created := &endpoint{Model: m, fingerprint: judge.ModelFingerprint(m), limiter: e.limiters[served]}
	created.room.Store(int64(judge.ReplyTokens(m)))
	e.endpoints[string(settings)] = created
	return created
}

// open waits for the first call, so that a job that is all in the log needs no key.
func (e *Engine) open(name string, at *endpoint) (judge.Provider, error) {
	at.mu.Lock()
	defer at.mu.Unlock()
	if at.provider != nil {
		return at.provider, nil
	}
	open := e.providers[at.Provider]
	if open == nil {
		return nil, fmt.Errorf("the provider %s is not part of this program", at.Provider)
	}
	provider, err := open(at.Model)
	if err != nil {
		return nil, monitors.Problems{{File: monitors.SettingsFile, Place: "models." + name, Message: err.Error()}}
	}
	at.provider = provider
	return provider, nil
}
