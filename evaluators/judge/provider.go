package judge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/assay/assay/monitors"
)

// Provider is a way to reach one model: a Caller or an InWarehouse. It makes
// no retries, and its errors are Failures.
type Provider interface {
	// Name says which model at which host, for messages.
	Name() string
}

// Providers opens a model by its provider key.
type Providers map[string]func(*monitors.Model) (Provider, error)

// Caller answers one request with one call. It is safe for concurrent use.
type Caller interface {
	Provider
	Call(context.Context, *Request) (Reply, error)
}

// InWarehouse answers many requests with one statement, in the warehouse or in a source.
type InWarehouse interface {
	Provider
	// CallAll returns a result for each request, in order. Its error is the
	// statement's, and fails the run; a row that failed has its own in the result.
	CallAll(context.Context, Warehouse, []*Request) ([]Result, error)
}

// Warehouse is what an InWarehouse provider needs of a connection.
type Warehouse interface {
	Name() string
	// String writes a literal.
	String(text string) string
	DB() *sqlx.DB
}

// Batcher is a Caller that also takes requests to answer within a day, at half price.
type Batcher interface {
	Caller
	// Submit sends requests by their ids, and returns the provider's id for the batch.
	Submit(ctx context.Context, batch Batch, requests map[string]*Request) (string, error)
	// Find lists the batches that may be one whose Submit never returned.
	Find(ctx context.Context, batch Batch) ([]string, error)
	// Collect returns a batch's results, in any order, or nil while it is under way.
	Collect(ctx context.Context, id string) (iter.Seq2[Result, error], error)
}

// Batch is what is known of a batch before it is submitted.
type Batch struct {
	Tag      string
	Requests int
	Created  time.Time
}

// ClockSkew is how far from Batch.Created a provider may date the same batch.
const ClockSkew = 30 * time.Minute

// Request is one question to a model.
type Request struct {
	// Instructions are the same for every unit, and go first so that prompt caches work.
	Instructions string
	Prompt       string
	// Schema is the shape of the reply, or nil for plain text.
	Schema      *Schema
	MaxTokens   int
	Temperature float64
	// Chances asks for the probabilities of the reply's first token.
	Chances bool
}

// Text is the request as the model reads it.
func (r *Request) Text() string { return r.Instructions + "\n\n" + r.Prompt }

// Reply is a model's answer, which was paid for even if it is of no use.
type Reply struct {
	Text string
	Stop Stop
	// Model is the provider's name for the model that answered, if it gave one.
	Model string
	// Chances holds the probabilities of the likeliest first tokens.
	Chances map[string]float64
	Usage   Usage
	Limits  Limits
}

// Stop is why a model stopped writing.
type Stop int

// The reasons to stop.
const (
	Finished    Stop = iota
	CutOff           // at MaxTokens
	Refused          // by the model; Text may say why
	Filtered         // by the provider's content filter
	Interrupted      // by an error at the provider, so that Text may be only a part
)

// Result is the outcome of one request among many.
type Result struct {
	ID    string // in a batch
	Reply Reply
	Err   error
}

// Usage counts tokens. Prompt includes CacheRead and CacheWrite, and Completion includes thinking.
type Usage struct {
	Prompt, CacheRead, CacheWrite, Completion int64
}

// Limits are what a provider's headers say of its rate limits; 0 is unknown.
type Limits struct {
	RequestsPerMinute, TokensPerMinute, TokensLeft float64
}

// Fault is what a failed call means for the next one.
type Fault int

// The faults.
const (
	Unavailable Fault = iota // a server or network error, which may pass
	RateLimited              // a limit that passes with time
	TimedOut
	Adjusted   // a parameter was refused, and is left out from now on
	TooLong    // the prompt does not fit
	Malformed  // the provider rejected its own model's output
	Blocked    // a content filter refused this prompt
	BadRequest // refused for a reason that may be this prompt's or every prompt's
	Fatal      // a bad key, a missing model or a spent quota: no call can succeed
)

// Failure is the error of a call.
type Failure struct {
	Fault      Fault
	Message    string
	RetryAfter time.Duration
	Limits     Limits
}

func (f *Failure) Error() string { return f.Message }

// AsFailure classifies any error of a call.
func AsFailure(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return &Failure{Fault: TimedOut, Message: "the model did not answer in time"}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &Failure{Fault: BadRequest, Message: fmt.Sprintf("the reply is over the limit of %d MiB", largestReply>>20)}
	}
	return &Failure{Fault: Unavailable, Message: err.Error()}
}
