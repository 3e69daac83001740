package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// The receiver's limits.
const (
	// MaxRequest is the most bytes in a request, after decompression.
	MaxRequest = 64 << 20
	// maxHeld is the most bytes of requests that are being read or waiting to be stored.
	maxHeld = 128 << 20
	// mostGrowth is how many bytes of spans count as one of a request. Each span has its own copy of its resource.
	mostGrowth = 8
	// maxWait is how long a request waits for its spans to be stored.
	maxWait      = 25 * time.Second
	writeTimeout = 2 * time.Minute
	readTimeout  = time.Minute
)

const (
	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
	// AgentHeader names the agent of a request's spans, in place of their service.name.
	AgentHeader = "X-Assay-Agent"
)

// Receiver is the OTLP/HTTP endpoint for traces. It answers 200 only once the
// spans are stored. Requests that come while it writes share the next transaction.
type Receiver struct {
	borrow func(context.Context, func(*store.Store) error) error
	log    func(error)
	room   *semaphore.Weighted
	wait   time.Duration

	mutex   sync.Mutex
	queue   []*delivery
	writing bool
}

type delivery struct {
	spans  []*trace.Span
	held   int64
	stored chan error
}

// NewReceiver takes a function that lends the store, and one that is told of spans that were refused or not stored.
func NewReceiver(borrow func(context.Context, func(*store.Store) error) error, log func(error)) *Receiver {
	return &Receiver{borrow: borrow, log: log, room: semaphore.NewWeighted(maxHeld), wait: maxWait}
}

var (
	errBusy     = errors.New("spans are arriving faster than the warehouse takes them; send these again")
	errTooLarge = fmt.Errorf("the request is over the limit of %d MiB uncompressed, or of %d MiB as spans; send smaller batches", MaxRequest>>20, mostGrowth*MaxRequest>>20)
)

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	encoding, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	compression := strings.ToLower(request.Header.Get("Content-Encoding"))
	switch {
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, jsonType, http.StatusMethodNotAllowed, errors.New("send traces with POST"))
		return
	case encoding != jsonType && encoding != protobufType:
		refuse(w, jsonType, http.StatusUnsupportedMediaType, fmt.Errorf("the Content-Type must be %s or %s", protobufType, jsonType))
		return
	case compression != "" && compression != "identity" && compression != "gzip" && compression != "zstd":
		refuse(w, encoding, http.StatusUnsupportedMediaType, errors.New("the Content-Encoding must be gzip, zstd or none"))
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // so that a slow sender cannot keep its room
	d := &delivery{stored: make(chan error, 1)}
	reply := ptraceotlp.NewExportResponse()
	if err := r.read(request, encoding, d, reply.PartialSuccess()); err != nil {
		r.room.Release(d.held)
		r.log(fmt.Errorf("a request of spans was refused: %w", err))
		switch {
		case errors.Is(err, errBusy):
			refuse(w, encoding, http.StatusServiceUnavailable, errBusy)
		case errors.Is(err, errTooLarge):
			refuse(w, encoding, http.StatusRequestEntityTooLarge, errTooLarge)
		case errors.Is(err, rows.ErrTooWide):
			refuse(w, encoding, http.StatusRequestEntityTooLarge, err)
		default:
			refuse(w, encoding, http.StatusBadRequest, err)
		}
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	if err := r.store(request.Context(), d); err != nil {
		refuse(w, encoding, http.StatusServiceUnavailable, err) // an exporter tries this again, and drops its spans on a 500
		return
	}
	encode := reply.MarshalProto
	if encoding == jsonType {
		encode = reply.MarshalJSON
	}
	body, _ := encode()
	w.Header().Set("Content-Type", encoding)
	_, _ = w.Write(body)
}

// read decodes a request. A span that is wrong in itself is counted in rejected, and the others are kept.
func (r *Receiver) read(request *http.Request, encoding string, d *delivery, rejected ptraceotlp.ExportPartialSuccess) error {
	if request.ContentLength > MaxRequest {
		return errTooLarge
	}
	compressed, err := rows.Open(request.Body)
	if err != nil {
		return err
	}
	defer compressed.Close()
	body := bytes.NewBuffer(make([]byte, 0, min(max(request.ContentLength, 0), 4<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(metered{compressed, r.room, d}); err != nil {
		return rows.ReadError(err)
	}
	if start := bytes.TrimSpace(body.Bytes()); encoding == jsonType && len(start) > 0 && start[0] != '{' {
		return errors.New("the body is not an OTLP request in JSON")
	}
	size := 0 // of the spans that were read, even if they were refused
	grown := func(more int) error {
		size += more
		return d.hold(r.room, int64(size/mostGrowth))
	}
	decoder := newDecoder(Options{Agent: cmp.Or(request.Header.Get(AgentHeader), request.URL.Query().Get("agent"))}, func(span *trace.Span) error {
		d.spans = append(d.spans, span)
		return grown(sizeOf(span))
	})
	decoder.unnamed = "unknown_service" // as OpenTelemetry calls it
	decoder.fill = func(span *trace.Span, attributes *rawjson.Object) {
		size += sizeOfValues(attributes)
		span.FillFrom(attributes)
	}
	decoder.reject = func(err error) error {
		if errors.Is(err, errBusy) || errors.Is(err, errTooLarge) || errors.Is(err, rows.ErrTooWide) {
			return err
		}
		rejected.SetRejectedSpans(rejected.RejectedSpans() + 1)
		if rejected.ErrorMessage() == "" {
			rejected.SetErrorMessage(err.Error())
			r.log(fmt.Errorf("a span was refused: %w", err))
		}
		return grown(emptySpanSize)
	}
	if encoding == protobufType {
		return decoder.request(body.Bytes())
	}
	stream, err := rows.Open(body)
	if err != nil {
		return err
	}
	return decoder.rows(request.Context(), stream)
}

// hold takes room until a delivery has so many bytes of it.
func (d *delivery) hold(room *semaphore.Weighted, size int64) error {
	switch {
	case size <= d.held:
	case size > MaxRequest:
		return errTooLarge
	case !room.TryAcquire(size - d.held):
		return errBusy
	default:
		d.held = size
	}
	return nil
}

// metered takes room for what it reads.
type metered struct {
	io.Reader
	room *semaphore.Weighted
	*delivery
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	return n, cmp.Or(m.hold(m.room, m.held+int64(n)), err)
}

func (r *Receiver) store(ctx context.Context, d *delivery) error {
	if len(d.spans) == 0 {
		r.room.Release(d.held)
		return nil
	}
	r.mutex.Lock()
	r.queue = append(r.queue, d)
	if !r.writing {
		r.writing = true
		go r.write(context.WithoutCancel(ctx))
	}
	r.mutex.Unlock()
	select {
	case err := <-d.stored:
		if err != nil { // the cause is for the log, and not for whoever sends spans
			return errors.New("the warehouse did not take the spans; send them again")
		}
		return nil
	case <-time.After(r.wait):
	case <-ctx.Done():
	}
	return errBusy // if they are stored after all, their second copies change nothing
}

// nextWrite takes no more requests than the store can look up by their traces.
func (r *Receiver) nextWrite() []*delivery {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	taken := 0
	for spans := 0; taken < len(r.queue); taken++ {
		spans += len(r.queue[taken].spans)
		if spans > store.ListedTraces && taken > 0 {
			break
		}
	}
	deliveries := r.queue[:taken]
	r.queue = slices.Clone(r.queue[taken:])
	r.writing = taken > 0
	return deliveries
}

func (r *Receiver) write(ctx context.Context) {
	for {
		deliveries := r.nextWrite()
		if len(deliveries) == 0 {
			return
		}
		outcomes := r.save(ctx, deliveries)
		for i, d := range deliveries {
			r.room.Release(d.held)
			d.stored <- outcomes[i]
		}
	}
}

func (r *Receiver) save(ctx context.Context, deliveries []*delivery) []error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	var spans []*trace.Span
	for _, d := range deliveries {
		spans = append(spans, d.spans...)
	}
	outcomes := make([]error, len(deliveries))
	var failure error
	err := r.borrow(ctx, func(s *store.Store) error {
		_, failure = s.SaveSpans(ctx, each(spans))
		if failure == nil || len(deliveries) == 1 {
			return failure
		}
		for i, d := range deliveries { // one request that the warehouse refuses must not fail the others
			_, outcomes[i] = s.SaveSpans(ctx, each(d.spans))
		}
		return nil
	})
	for i := range outcomes {
		outcomes[i] = cmp.Or(outcomes[i], err)
	}
	failure = cmp.Or(err, failure)
	if failure != nil {
		r.log(fmt.Errorf("store received spans: %w", failure))
	}
	return outcomes
}

// refuse answers with a google.rpc.Status, in the request's encoding.
func refuse(w http.ResponseWriter, encoding string, status int, err error) {
	const invalidArgument, unavailable = 3, 14
	code := uint64(invalidArgument)
	message := strings.ToValidUTF8(err.Error(), "")
	if status == http.StatusServiceUnavailable {
		code = unavailable
		w.Header().Set("Retry-After", "1")
	}
	body := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), code)
	body = protowire.AppendString(protowire.AppendTag(body, 2, protowire.BytesType), message)
	if encoding == jsonType {
		body, _ = json.Marshal(struct {
			Code    uint64 `json:"code"`
			Message string `json:"message"`
		}{code, message})
	}
	w.Header().Set("Content-Type", encoding)
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
