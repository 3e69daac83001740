package anomaly

import "time"

// Seed is a sample of a series' past, for a detector that would otherwise have to wait for a history.
// Its buckets may be thin, and far apart.
type Seed struct {
	// Normal are its buckets outside any incident, oldest first.
	Normal []Point
	// LeftOut counts the others. They show that the series is old enough to test.
	LeftOut int
	// LevelSince is when the level now in force began, or zero if there was only one.
	LevelSince time.Time
}

// Learn takes a seed, before any other bucket.
func (d *Detector) Learn(seed Seed) {
	for i, p := range seed.Normal {
		if i > 0 && d.regime == 0 && !seed.LevelSince.IsZero() && !p.Start.Before(seed.LevelSince) {
			d.regime++
		}
		d.add(p)
		d.points[len(d.points)-1].learnt = true
	}
	d.leftOut = seed.LeftOut
	d.settled = len(d.points)
	d.refit()
}
