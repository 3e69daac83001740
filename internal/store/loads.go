package store

import (
	"context"
	"time"
)

// LoadedObject is something that has been read from a remote source.
type LoadedObject struct {
	Agent    string    `db:"agent"`
	Source   string    `db:"source"`
	Name     string    `db:"object_name"`
	Version  string    `db:"version"`
	LoadedAt time.Time `db:"loaded_at"`
}

// LoadedVersions gives the version last loaded of each object whose name has the prefix.
func (s *Store) LoadedVersions(ctx context.Context, agent, source, prefix string) (map[string]string, error) {
	objects, err := selectAll[LoadedObject](ctx, s, "loaded objects", LoadedObject{Agent: agent, Source: source, Name: prefix})
	versions := make(map[string]string, len(objects))
	for _, object := range objects {
		versions[object.Name] = object.Version
	}
	return versions, err
}

// NoteLoaded records objects whose spans are stored. If it fails they are only read again.
func (s *Store) NoteLoaded(ctx context.Context, objects []LoadedObject) error {
	return appendRows(ctx, s, "loaded_objects", objects)
}

// LoadedAgents names the agents in the spans table.
func (s *Store) LoadedAgents(ctx context.Context) ([]string, error) {
	return selectAll[string](ctx, s, "loaded agents", nil)
}
