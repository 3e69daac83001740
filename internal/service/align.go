package service

import (
	"context"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/align"
	"github.com/assay/assay/internal/config"
)

// Progress is told how many units are done. It may be nil.
type Progress func(done, total int)

func (s *Session) aligner(m *config.Monitor, progress Progress) *align.Aligner {
	return &align.Aligner{
		Project: s.Project, Monitor: m, Store: s.store, Sources: s.sources(),
		Scoring: s.service.engine, Allowance: s.Allowance(), Now: s.Now(), Progress: progress,
	}
}

// Align measures a judge, and a rival if there is one, on at most limit labelled units, or with 0 on all.
func (s *Session) Align(ctx context.Context, m *config.Monitor, j *judge.Judge, rival *align.Rival, limit int, progress Progress) (*align.Report, error) {
	return s.aligner(m, progress).Align(ctx, j, rival, limit)
}

// PublishedAgreement compares a judge's published verdicts with its labels, with no model call.
func (s *Session) PublishedAgreement(ctx context.Context, monitor string, j *judge.Judge) (*align.Standing, error) {
	return align.Published(ctx, s.store, monitor, j)
}

// Tune proposes a better rubric, measured on held-out labels.
func (s *Session) Tune(ctx context.Context, m *config.Monitor, j *judge.Judge, options align.TuneOptions, progress Progress) (*align.Tuning, error) {
	return s.aligner(m, progress).Tune(ctx, j, options)
}

// DatasetRequest chooses units to export.
type DatasetRequest struct {
	align.Choice
	// Generate is how many more cases like them the model of that name writes.
	Generate int
	Model    string
}

// Dataset exports units. If only the generating fails, the dataset is returned with the error.
func (s *Session) Dataset(ctx context.Context, m *config.Monitor, request DatasetRequest, progress Progress) (*align.Dataset, error) {
	aligner := s.aligner(m, progress)
	dataset, err := aligner.Dataset(ctx, request.Choice)
	if err != nil {
		return nil, err
	}
	if request.Generate > 0 {
		err = aligner.Generate(ctx, dataset, request.Generate, request.Model)
	}
	return dataset, err
}
