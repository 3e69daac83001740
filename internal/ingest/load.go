package ingest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
	"github.com/assay/assay/monitors"
)

const (
	// smallFile is the most bytes of spans in a file that shares a transaction with others.
	smallFile = 8 << 20
	// sharedBatch is how many bytes of small files' spans are stored at once.
	sharedBatch = 64 << 20
	// fetchAhead is how many small remote objects are fetched at once.
	fetchAhead = 16
)

// Loader copies spans into the store.
type Loader struct {
	Options
	Store    *store.Store
	Settings *monitors.Settings
	// Header goes with each request to an http(s) source.
	Header http.Header
	// Again reads remote objects even if they have been loaded.
	Again bool
	// Logs are sources of log records that hold the text of the spans.
	Logs  []string
	Stdin io.Reader
	// Progress, if set, is told how many spans have been read.
	Progress func(spans int64)

	summary Summary
	batch   []*trace.Span // of small files that are read and not yet stored
	size    int
	notes   []store.LoadedObject
}

// Summary accounts for a load.
type Summary struct {
	Files int `json:"files"`
	// Unchanged counts the remote objects that had been loaded before.
	Unchanged int `json:"unchanged"`
	// Ignored counts the files of a folder whose names are not those of data.
	Ignored int `json:"ignored"`
	results.Saved
	Agents []string   `json:"agents"`
	First  *time.Time `json:"first"`
	Last   *time.Time `json:"last"`
	// WithText counts the spans that have an input or an output.
	WithText int64     `json:"with_text"`
	Failed   []Failure `json:"failed"`
}

// Failure is a file of which nothing was loaded.
type Failure struct {
	Source string `json:"source"`
	Error  string `json:"error"`
}

// object is a file, a remote object or a page.
type object struct {
	name string
	open func(context.Context) (io.ReadCloser, error)
	// small is true if it is remote, and may be fetched whole ahead of its turn.
	small bool
	// note is recorded once its spans are stored. An object that has no content has only this.
	note *store.LoadedObject
}

func inMemory(name string, content []byte) object {
	return object{name: name, open: func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

func broken(name string, err error) object {
	return object{name: name, open: func(context.Context) (io.ReadCloser, error) { return nil, err }}
}

// Load reads files, folders, "-" and URLs. Each file loads whole or not at all,
// and one that fails stops no other. The error is the warehouse's, or that of Logs.
func (l *Loader) Load(ctx context.Context, sources []string) (Summary, error) {
	l.summary = Summary{Agents: []string{}, Failed: []Failure{}}
	if len(l.Logs) > 0 {
		var err error
		l.logged, err = newLoggedEvents()
		if err != nil {
			return l.summary, err
		}
		defer l.logged.file.Close()
		if err := l.readLogs(ctx); err != nil {
			return l.summary, err
		}
	}
	for _, source := range sources {
		failures := len(l.summary.Failed)
		for o := range fetchedAhead(ctx, l.objects(ctx, source)) {
			if o.open == nil && len(l.summary.Failed) == failures {
				l.notes = append(l.notes, *o.note)
			} else if o.open != nil {
				if err := l.load(ctx, o); err != nil {
					return l.summary, err
				}
			}
		}
	}
	err := l.flush(ctx)
	slices.Sort(l.summary.Agents)
	return l.summary, err
}

// fetchedAhead keeps the objects in order, while the next small ones download.
func fetchedAhead(ctx context.Context, objects iter.Seq[object]) iter.Seq[object] {
	return func(yield func(object) bool) {
		var queue []chan object
		next := func() bool {
			o := <-queue[0]
			queue = queue[1:]
			return yield(o)
		}
		for o := range objects {
			fetched := make(chan object, 1)
			queue = append(queue, fetched)
			if o.small {
				go func() { fetched <- o.fetch(ctx) }()
			} else {
				fetched <- o
			}
			for len(queue) > 0 && (len(queue) == fetchAhead || !o.small) {
				if !next() {
					return
				}
			}
		}
		for len(queue) > 0 && next() {
		}
	}
}

func (o object) fetch(ctx context.Context) object {
	body, err := o.open(ctx)
	if err != nil {
		return broken(o.name, err)
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	if err != nil {
		return broken(o.name, err)
	}
	o.open = inMemory(o.name, content).open
	return o
}

// load adds a small object to the shared batch, and streams a large one into a transaction of its own.
func (l *Loader) load(ctx context.Context, o object) error {
	file := readAhead(ctx, o, l.Options)
	defer file.close()
	var head []*trace.Span
	size := 0
	for size <= smallFile && file.next() {
		head = append(head, file.chunk.spans...)
		size += file.chunk.size
	}
	var err error
	if size > smallFile {
		if err = l.flush(ctx); err != nil {
			return err
		}
		err = l.save(ctx, file.after(head))
	} else if file.err == nil {
		l.batch = append(l.batch, head...)
		l.size += size
	}
	if ctx.Err() != nil || err != nil && file.err == nil {
		return cmp.Or(ctx.Err(), err)
	}
	if file.err != nil {
		l.summary.Failed = append(l.summary.Failed, Failure{o.name, file.err.Error()})
		return nil // the other files go on
	}
	l.summary.Files++
	if o.note != nil {
		l.notes = append(l.notes, *o.note)
	}
	if l.size > sharedBatch {
		return l.flush(ctx)
	}
	return nil
}

func (l *Loader) flush(ctx context.Context) error {
	if len(l.batch) > 0 {
		if err := l.save(ctx, each(l.batch)); err != nil {
			return err
		}
	}
	for i := range l.notes {
		l.notes[i].Agent = l.Agent
		l.notes[i].LoadedAt = time.Now()
	}
	err := l.Store.NoteLoaded(ctx, l.notes)
	l.batch = nil
	l.size = 0
	l.notes = nil
	return err
}

func each(spans []*trace.Span) iter.Seq2[*trace.Span, error] {
	return func(yield func(*trace.Span, error) bool) {
		for _, span := range spans {
			if !yield(span, nil) {
				return
			}
		}
	}
}

// save adds to the summary only what is stored.
func (l *Loader) save(ctx context.Context, spans iter.Seq2[*trace.Span, error]) error {
	total := l.summary
	saved, err := l.Store.SaveSpans(ctx, func(yield func(*trace.Span, error) bool) {
		for span, err := range spans {
			if err == nil {
				total.count(span)
				if l.Progress != nil && total.Read%1024 == 0 {
					l.Progress(total.Read)
				}
			}
			if !yield(span, err) {
				return
			}
		}
	})
	if err == nil {
		total.Stored += saved.Stored
		total.ReusedIDs += saved.ReusedIDs
		total.KeptMessages += saved.KeptMessages
		l.summary = total
	}
	return err
}

const namedAgents = 20

func (s *Summary) count(span *trace.Span) {
	s.Read++
	if span.Input != nil || span.Output != nil {
		s.WithText++
	}
	if s.First == nil || span.StartTime.Before(*s.First) {
		s.First = new(span.StartTime)
	}
	if s.Last == nil || span.StartTime.After(*s.Last) {
		s.Last = new(span.StartTime)
	}
	if len(s.Agents) < namedAgents && !slices.Contains(s.Agents, span.Agent) {
		s.Agents = append(slices.Clip(s.Agents), span.Agent)
	}
}
