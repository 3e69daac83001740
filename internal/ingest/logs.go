package ingest

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/spool"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/internal/trace/rawjson"
)

// loggedEvents holds the GenAI events that an instrumentation sent as log
// records, until their spans are read. Their text waits in a scratch file.
type loggedEvents struct {
	file   *os.File
	out    *bufio.Writer
	size   int64
	ofSpan map[uint64][]loggedEvent
}

type loggedEvent struct{ time, offset, size int64 }

func spanKey(traceID, spanID string) uint64 {
	return xxhash.Sum64String(plainID(traceID) + "/" + plainID(spanID))
}

// readLogs fails as a whole, since a span that is stored without its text may be judged without it.
func (l *Loader) readLogs(ctx context.Context) error {
	all := &Loader{Header: l.Header, Stdin: l.Stdin, Settings: l.Settings, Again: true}
	for _, source := range l.Logs {
		for o := range fetchedAhead(ctx, all.objects(ctx, source)) {
			if o.open == nil {
				continue
			}
			if err := l.logged.read(ctx, o); err != nil {
				return fmt.Errorf("--logs %s: %w", o.name, err)
			}
		}
	}
	if l.logged.size == 0 {
		return errors.New("--logs: no log record in JSON is a gen_ai event with a traceId and a spanId")
	}
	return l.logged.out.Flush()
}

func newLoggedEvents() (*loggedEvents, error) {
	file, err := spool.Scratch()
	return &loggedEvents{file: file, out: bufio.NewWriter(file), ofSpan: map[uint64][]loggedEvent{}}, err
}

func (e *loggedEvents) read(ctx context.Context, o object) error {
	body, err := o.open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	stream, err := rows.Open(body)
	if err != nil {
		return err
	}
	defer stream.Close()
	if head, _ := stream.Peek(sniffed); isFramed(head) || isProtobuf(head) {
		return errors.New("logs are read as JSON only; have the exporter write that, with no length before each batch")
	}
	return stream.Each(ctx, rows.Options{Envelopes: []string{"resourceLogs", "resourceSpans"}}, func(row *rows.Row) error {
		if err := e.addAll(row, "resourceLogs", "scopeLogs", "logRecords"); err != nil {
			return fmt.Errorf("%s: %w", row.Place(), err)
		}
		return nil
	})
}

// addAll takes a record, or any of the wrappers around records.
func (e *loggedEvents) addAll(row *rows.Row, wrappers ...string) error {
	for i, key := range wrappers {
		for element := range row.Get(key).Document().Elements() {
			if err := e.addAll(row.Inner(element), wrappers[i+1:]...); err != nil {
				return err
			}
		}
	}
	traceID := row.Get("traceId").Text()
	spanID := row.Get("spanId").Text()
	if traceID == "" || spanID == "" {
		return nil
	}
	event, err := eventOfRecord(row)
	if err != nil || event == "" {
		return err
	}
	time, _ := row.Get("timeUnixNano").Integer()
	observed, _ := row.Get("observedTimeUnixNano").Integer()
	key := spanKey(traceID, spanID)
	e.ofSpan[key] = append(e.ofSpan[key], loggedEvent{cmp.Or(time, observed), e.size, int64(len(event))})
	e.size += int64(len(event))
	_, err = e.out.WriteString(string(event))
	return err
}

// eventOfRecord writes a record as the span event that it stands for, or is none if it is no GenAI event.
func eventOfRecord(record *rows.Row) (rawjson.Value, error) {
	attributes := new(rawjson.Object)
	if err := addAttributes(attributes, record.Get("attributes").Document(), 0); err != nil {
		return "", err
	}
	name := cmp.Or(record.Get("eventName").Text(), attributes.Get("event.name").Text())
	if !strings.HasPrefix(name, trace.MessageEventPrefix) {
		return "", nil
	}
	body := record.Get("body").Raw()
	err := error(nil)
	if body.At("kvlistValue") != "" || body.At("stringValue") != "" {
		body, err = anyValue(body, 0)
	}
	attributes.AddAll(body.Decoded())
	return eventOf(rawjson.Quote(name), attributes), err
}

// join adds a span's logged events, in order of time, after its own. There may be no logs.
func (e *loggedEvents) join(traceID, spanID string, attributes *rawjson.Object) error {
	if e == nil {
		return nil
	}
	logged := e.ofSpan[spanKey(traceID, spanID)]
	if logged == nil {
		return nil
	}
	events := slices.Collect(attributes.Get(trace.EventsKey).Elements())
	size := int64(0)
	for _, event := range slices.SortedStableFunc(slices.Values(logged), func(a, b loggedEvent) int { return cmp.Compare(a.time, b.time) }) {
		size += event.size
		if size > MaxSpanSize {
			return errSpanTooLarge(spanID)
		}
		text := make([]byte, event.size)
		if _, err := e.file.ReadAt(text, event.offset); err != nil {
			return err
		}
		events = append(events, rawjson.Value(text))
	}
	attributes.Set(trace.EventsKey, rawjson.Array(events))
	return nil
}
