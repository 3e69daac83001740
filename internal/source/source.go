// Package source reads traces: from a database under [sources], or from the warehouse, for an agent that names none.
//
// It only ever sends queries, and none of them reads Assay's own results. So a source can be a
// replica, or another engine than the warehouse, and needs only the right to read.
package source

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/database"
	"github.com/assay/assay/monitors"
	"github.com/assay/assay/sql/compile"
)

// Opener connects to a source by its name under [sources]. The caller of Set's methods keeps it open.
type Opener func(ctx context.Context, name string) (*database.DB, error)

// Warehouse is what the traces beside Assay's own tables are read through. A store is one.
type Warehouse interface {
	Database() *database.DB
	// StandIn is a query to read in the place of one of Assay's tables, or "".
	StandIn(table string) string
}

// Set is everywhere that a project's traces are.
type Set struct {
	Project   *config.Project
	Warehouse Warehouse
	Open      Opener
}

// Error is a failure of a source under [sources].
type Error struct {
	Source string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("source %s: %v", e.Source, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Connect connects to a source by its name, or with "" to the warehouse.
func (s Set) Connect(ctx context.Context, name string) (*Connection, error) {
	if name == "" {
		return &Connection{db: s.Warehouse.Database()}, nil
	}
	db, err := s.Open(ctx, name)
	if err != nil {
		return nil, &Error{name, err}
	}
	return &Connection{name: name, db: db}, nil
}

// Spans is an agent's spans, and the connection that they are read through.
type Spans struct {
	*compile.Source
	Conn *Connection
}

// Spans connects to an agent's source, and checks its mapping against the columns there.
func (s Set) Spans(ctx context.Context, agentName string) (*Spans, error) {
	agent, err := s.Project.Settings.Agent(agentName)
	if err != nil {
		return nil, err
	}
	conn, err := s.Connect(ctx, agent.Source)
	if err != nil {
		return nil, err
	}
	d := conn.Dialect()
	if standIn := s.Warehouse.StandIn("spans"); standIn != "" && agent.Loaded() { // in a dry run on a new database
		inPlace := *agent
		inPlace.Query = monitors.SQL{d.Name(): "select * from (" + standIn + ") spans where agent = " + d.String(agent.Name)}
		agent = &inPlace
	}
	mapped, err := compile.NewSource(d, s.Project.Settings.Warehouse.Schema, agent)
	if err != nil {
		return nil, err
	}
	if err := mapped.Bind(ctx, conn); err != nil {
		return nil, err
	}
	return &Spans{mapped, conn}, nil
}
