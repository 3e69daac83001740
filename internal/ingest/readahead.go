package ingest

import (
	"context"
	"iter"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

const (
	// chunkSize is how many bytes of spans pass at a time from the reader to the writer.
	chunkSize = 256 << 10
	// aheadSize is how many the reader may get ahead while the warehouse writes.
	aheadSize = 48 << 20
)

// reader decodes an object beside its caller, and applies the conventions beside both.
type reader struct {
	chunk *chunk
	err   error // why next returned false before the end

	chunks chan *chunk
	room   *semaphore.Weighted
	close  context.CancelFunc
	ended  error // set before chunks is closed
}

type chunk struct {
	spans  []*trace.Span
	size   int
	filled chan struct{}
	err    error // for a field that the conventions gave, and that is over its limit
}

func (c *chunk) weight() int64 { return int64(min(c.size, aheadSize)) }

func readAhead(ctx context.Context, o object, options Options) *reader {
	r := &reader{chunks: make(chan *chunk, aheadSize/chunkSize+1), room: semaphore.NewWeighted(aheadSize)}
	ctx, r.close = context.WithCancel(ctx)
	go func() {
		defer close(r.chunks)
		r.ended = r.decode(ctx, o, options)
	}()
	return r
}

func (r *reader) decode(ctx context.Context, o object, options Options) error {
	body, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	next := new(chunk)
	unfilled := map[*trace.Span]*rawjson.Object{}
	send := func() error {
		full := next
		pending := unfilled
		next = new(chunk)
		unfilled = map[*trace.Span]*rawjson.Object{}
		if err := r.room.Acquire(ctx, full.weight()); err != nil {
			return err
		}
		full.filled = make(chan struct{})
		go func() {
			defer close(full.filled)
			for _, span := range full.spans {
				if attributes := pending[span]; attributes != nil && full.err == nil {
					span.FillFrom(attributes)
					full.err = checkSize(span)
				}
			}
		}()
		r.chunks <- full
		return nil
	}
	d := newDecoder(options, func(span *trace.Span) error {
		next.spans = append(next.spans, span)
		next.size += sizeOf(span)
		if next.size < chunkSize {
			return nil
		}
		return send()
	})
	d.fill = func(span *trace.Span, attributes *rawjson.Object) {
		unfilled[span] = attributes
		next.size += 2 * sizeOfValues(attributes) // as they were read, and as fields
	}
	if err := d.file(ctx, body); err != nil {
		return err
	}
	return send()
}

// emptySpanSize is about how much memory a span takes besides its text.
const emptySpanSize = 600

func sizeOfValues(attributes *rawjson.Object) (size int) {
	for _, member := range attributes.Members {
		size += len(member.Value)
	}
	return size
}

func sizeOf(span *trace.Span) int {
	size := emptySpanSize + len(span.Attributes)
	for _, text := range [...]*string{span.Input, span.Output, span.SystemPrompt, span.Context, span.Expected} {
		if text != nil {
			size += len(*text)
		}
	}
	return size
}

func (r *reader) next() (more bool) {
	r.chunk, more = <-r.chunks
	if !more {
		r.err = r.ended
		return false
	}
	<-r.chunk.filled
	r.room.Release(r.chunk.weight())
	r.err = r.chunk.err
	return r.err == nil
}

// after gives the spans that were read already, then the rest, then any error.
func (r *reader) after(head []*trace.Span) iter.Seq2[*trace.Span, error] {
	return func(yield func(*trace.Span, error) bool) {
		for spans := head; ; spans = r.chunk.spans {
			for _, span := range spans {
				if !yield(span, nil) {
					return
				}
			}
			if !r.next() {
				break
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}
