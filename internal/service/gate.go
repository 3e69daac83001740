package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/runner/scoring"
)

// Gate decides on some cases, with no warehouse unless a judge runs in one. Verdicts are kept in the
// DuckDB file cache, or with "" in the project's own. The report is nil only if the gate could not start.
func (s *Service) Gate(ctx context.Context, g *gate.Gate, cases []gate.Case, cache string) (*gate.Report, error) {
	g.Scoring = s.engine
	g.WithCache = func(ctx context.Context, use func(scoring.Job) error) error {
		asJob := func(session *Session) error { return use(session.job(g.Monitor.Monitor)) }
		if needsWarehouse(g) {
			return s.With(ctx, g.Project, asJob)
		}
		file, err := prepareCache(g.Project, cache)
		if err != nil {
			return fmt.Errorf("the cache of verdicts, which --cache can move: %w", err)
		}
		return s.withOwnStore(ctx, g.Project.OnWarehouse("duckdb:"+file), func(st *store.Store) error {
			return s.withSession(g.Project, st, asJob)
		})
	}
	var report *gate.Report
	err := s.withOwnStore(ctx, g.Project.OnWarehouse(inMemory), func(scratch *store.Store) (err error) {
		g.Scratch = scratch
		report, err = g.Run(ctx, cases)
		return err
	})
	return report, err
}

// needsWarehouse tells whether a judge can be reached only through the project's warehouse.
func needsWarehouse(g *gate.Gate) bool {
	settings := g.Project.Settings
	for _, j := range g.Judges() {
		for _, name := range j.Models() {
			if settings.Models[name].Provider == "cortex" {
				return true
			}
		}
	}
	return false
}

// prepareCache makes the cache's folder, and keeps the project's own out of git.
func prepareCache(p *config.Project, file string) (string, error) {
	path, err := filepath.Abs(cmp.Or(file, filepath.Join(p.Dir, ".assay", "gate.duckdb")))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil && file == "" {
		err = os.WriteFile(filepath.Join(filepath.Dir(path), ".gitignore"), []byte("*\n"), 0o644)
	}
	return path, err
}
