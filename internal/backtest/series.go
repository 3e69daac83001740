// Package backtest tries the anomaly detector on series from a file.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/evaluators/anomaly"
	"github.com/assay/assay/internal/ingest/rows"
	"github.com/assay/assay/internal/spreadsheet"
)

// largest keeps the squares of a file's numbers finite.
const largest = 1e30

// Series is the buckets with data of one series, oldest first.
type Series struct {
	Name   string
	Points []anomaly.Point
}

// Flag is an anomalous bucket.
type Flag struct {
	Series      string    `json:"series"`
	BucketStart time.Time `json:"bucket_start"`
}

// Read reads the columns series, bucket_start, n, mean and stddev, in rows of
// any order. Only bucket_start and mean are required. Its error lists the bad rows.
func Read(ctx context.Context, path string) ([]*Series, error) {
	problems := spreadsheet.Problems{File: path}
	var all []*Series
	byName := map[string]*Series{}
	for row, err := range rows.ReadFile(ctx, path, rows.Options{Columns: []string{"series", "bucket_start", "n", "mean", "stddev"}}) {
		if err != nil {
			return nil, problems.Unreadable(err)
		}
		if _, ok := row.Lookup("bucket_start"); !ok && len(all) == 0 {
			return nil, problems.Unreadable(errColumns)
		}
		name := spreadsheet.TextOf(row.Get("series"))
		if byName[name] == nil {
			byName[name] = &Series{Name: name}
			all = append(all, byName[name])
		}
		if point, err := readPoint(row); err != nil {
			problems.Add(row.Place(), err)
		} else if point.N > 0 {
			byName[name].Points = append(byName[name].Points, point)
		}
	}
	for _, s := range all {
		slices.SortFunc(s.Points, func(a, b anomaly.Point) int { return a.Start.Compare(b.Start) })
		for i := 1; i < len(s.Points); i++ {
			if start := s.Points[i].Start; start.Equal(s.Points[i-1].Start) {
				problems.Add(fmt.Sprintf("series %q", s.Name), fmt.Errorf("has two rows for %s", start.Format(time.RFC3339)))
			}
		}
	}
	if problems.Err() == nil && !slices.ContainsFunc(all, func(s *Series) bool { return len(s.Points) > 0 }) {
		return nil, problems.Unreadable(fmt.Errorf("has no bucket with a mean; it %w", errColumns))
	}
	return all, problems.Err()
}

var errColumns = errors.New("needs the columns series, bucket_start, n, mean and stddev")

// readPoint gives an N of 0 for an empty bucket.
func readPoint(row *rows.Row) (p anomaly.Point, err error) {
	if row.Get("bucket_start").IsNull() {
		return p, errors.New("bucket_start is empty")
	}
	p.Start, err = row.Get("bucket_start").Time()
	if err != nil {
		return p, fmt.Errorf("bucket_start: %w", err)
	}
	if row.Get("mean").IsNull() {
		return p, nil
	}
	p.N = 1
	for _, column := range []struct {
		name  string
		into  *float64
		least float64
	}{{"n", &p.N, 0}, {"mean", &p.Value, -largest}, {"stddev", &p.Stddev, 0}} {
		cell := row.Get(column.name)
		if cell.IsNull() {
			continue
		}
		*column.into, err = cell.Number()
		if err != nil {
			return p, fmt.Errorf("%s: %w", column.name, err)
		}
		if !(*column.into >= column.least && *column.into <= largest) {
			return p, fmt.Errorf("%s: %s is out of range", column.name, cell.Quoted())
		}
	}
	return p, nil
}

// options tells a series' kind from its buckets. Means of several units from 0
// to 1, which vary no more than such units can, are scores or rates.
func (s *Series) options() anomaly.Options {
	shortest := time.Duration(math.MaxInt64)
	bounded := true
	sampled := false
	for i, p := range s.Points {
		if i > 0 {
			shortest = min(shortest, p.Start.Sub(s.Points[i-1].Start))
		}
		bounded = bounded && p.Value >= 0 && p.Value <= 1 && p.Stddev*p.Stddev*(p.N-1)/p.N <= p.Value*(1-p.Value)+0.01
		sampled = sampled || p.N > 1
	}
	options := anomaly.Options{Daily: shortest >= 22*time.Hour}
	spread := slices.ContainsFunc(s.Points, func(p anomaly.Point) bool { return p.Stddev > 0 })
	if bounded && sampled && (spread || s.couldBeRates()) {
		options.Measure = anomaly.Measure{Kind: anomaly.Share, Max: 1, AllOrNothing: !spread}
	}
	return options
}

// couldBeRates tells whether every mean is a whole number of units out of n.
func (s *Series) couldBeRates() bool {
	return !slices.ContainsFunc(s.Points, func(p anomaly.Point) bool { return math.Abs(math.Remainder(p.Value*p.N, 1)) > 1e-3*p.N })
}

// Flags tests each series alone, in both directions, with the detector that
// monitors use. It also counts the series that were too short to be tested at all.
func Flags(all []*Series, zone *time.Location, sensitivity int) (flags []Flag, learning int) {
	found := make([][]Flag, len(all))
	tested := make([]bool, len(all))
	var workers sync.WaitGroup
	stride := runtime.GOMAXPROCS(0)
	for first := range stride {
		workers.Go(func() {
			for i := first; i < len(all); i += stride {
				found[i], tested[i] = all[i].flags(zone, sensitivity)
			}
		})
	}
	workers.Wait()
	return append([]Flag{}, slices.Concat(found...)...), len(slices.DeleteFunc(tested, func(was bool) bool { return was }))
}

func (s *Series) flags(zone *time.Location, sensitivity int) (flags []Flag, tested bool) {
	options := s.options()
	options.Zone = zone
	options.Sensitivity = sensitivity
	detector := anomaly.New(options)
	for _, p := range s.Points {
		state := detector.Test(p).State
		tested = tested || state != anomaly.Learning
		if state.Flagged() {
			flags = append(flags, Flag{s.Name, p.Start.UTC()})
		}
	}
	return flags, tested
}
