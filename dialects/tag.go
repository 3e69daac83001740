package dialects

import "context"

// Tag says whose statements are being sent, for an engine that keeps a history of them.
type Tag struct{ Monitor, RunID string }

type tagKey struct{}

// WithTag labels the statements that are sent under the returned context, to any source or warehouse.
func WithTag(ctx context.Context, tag Tag) context.Context {
	return context.WithValue(ctx, tagKey{}, tag)
}

// TagOf returns a context's tag, if it has one.
func TagOf(ctx context.Context) (Tag, bool) {
	tag, found := ctx.Value(tagKey{}).(Tag)
	return tag, found
}
