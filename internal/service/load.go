package service

import (
	"context"
	"iter"
	"net/http"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/ingest"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/trace"
)

// Load copies traces into the spans table, from files, folders and addresses.
func (s *Session) Load(ctx context.Context, loader *ingest.Loader, from []string) (ingest.Summary, error) {
	loader.Store = s.store
	summary, err := loader.Load(ctx, from)
	for i := range summary.Failed {
		summary.Failed[i].Error = s.Project.Mask(summary.Failed[i].Error)
	}
	return summary, err
}

// SaveSpans stores all of some spans or none.
func (s *Session) SaveSpans(ctx context.Context, spans iter.Seq2[*trace.Span, error]) (results.Saved, error) {
	return s.store.SaveSpans(ctx, spans)
}

// Receiver is the OTLP endpoint of a project that may change.
func (s *Service) Receiver(project func() *config.Project) http.Handler {
	withStore := func(ctx context.Context, use func(*store.Store) error) error {
		return s.With(ctx, project(), func(session *Session) error { return use(session.store) })
	}
	return ingest.NewReceiver(withStore, func(err error) { s.Log.Error("receiver: " + err.Error()) })
}
