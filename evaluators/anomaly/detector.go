// Package anomaly finds drops, shifts, drift and changed variability in a series
// of buckets, each judged against earlier buckets only.
//
// Once a day it fits a model (model.go, seasons.go): a level, the seasons, and
// the noise from sampling and between buckets. Each new bucket then ends windows
// of several lengths, which are tested against that model (windows.go).
package anomaly

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
)

// Options describe a series, and how readily it is flagged.
type Options struct {
	Measure Measure
	Daily   bool
	// Zone decides the hour of the day and the day of the week; nil is UTC.
	Zone *time.Location
	// Sensitivity is -1 for low, 0 for medium and 1 for high.
	Sensitivity int
}

// Point is a bucket with data.
type Point struct {
	Start time.Time
	// N is the effective sample size, above 0. Stddev is that of the units.
	N, Value, Stddev float64
	// Peers counts the segments tested side by side, whose false alarms add up. It is 0 for a whole bucket.
	Peers int
}

// State is what the detector made of a bucket. With the points, the states are
// all that it needs to go on where it left off.
type State string

// The states.
const (
	Learning State = "learning"
	Normal   State = "normal"
	Low      State = "low"
	High     State = "high"
	Variable State = "variable"
	// NewLevel ends a long run of Low or High, which is expected from then on.
	NewLevel State = "new_level"
	// Returned is the first bucket back at the level before a NewLevel.
	Returned State = "returned"
)

// Flagged tells whether the bucket is anomalous.
func (s State) Flagged() bool { return s == Low || s == High || s == Variable || s == NewLevel }

// cadence holds what differs between hourly and daily series. Its counts are of buckets.
type cadence struct {
	width  time.Duration
	memory int // days
	// learning buckets are needed to start. As many of the newest are kept out
	// of the model, so that a drift cannot teach itself.
	learning int
	// lasting flags, among twice as many buckets, make a new level.
	lasting int
	// block is the span over which slow, harmless wander is measured.
	block   int
	windows []window
	// jitter and spread are the limits of the two tests of variability.
	jitter, spread float64
}

// window is a number of buckets, and how many standard deviations flag it. Short
// windows give more independent tests and have heavier tails, so they need more.
type window struct {
	length int
	limit  float64
}

var (
	hourly = cadence{time.Hour, 28, 48, 24, 24, []window{
		{1, 4.6}, {2, 4.5}, {3, 4.4}, {4, 4.4}, {6, 4.3}, {8, 4.2}, {12, 4.1}, {16, 4}, {24, 3.9}, {32, 3.9}, {48, 3.9}, {64, 3.9},
	}, 5.3, 6.5}
	daily = cadence{24 * time.Hour, 91, 14, 5, 7, []window{
		{1, 3.7}, {2, 3.6}, {3, 3.6}, {4, 3.7}, {6, 3.7}, {8, 3.7}, {12, 3.7}, {16, 3.7},
	}, 4, 5.2}
)

func (o Options) cadence() *cadence {
	if o.Daily {
		return &daily
	}
	return &hourly
}

// History is how far back the buckets reach that decide a bucket's result.
func (o Options) History() time.Duration {
	c := o.cadence()
	return time.Duration(c.memory+1)*24*time.Hour + time.Duration(2*c.lasting)*c.width
}

// Warmup is how many buckets with data come before the first that is tested.
func (o Options) Warmup() int { return o.cadence().learning }

// point is a Point as the detector remembers it.
type point struct {
	value, n, stddev float64
	start            int64 // Unix seconds
	day              int32 // local, counted from 1970
	hour, weekday    uint8
	// side is the sign of a flagged level, and 0 for any other state.
	side int8
	// outlier keeps the point out of the model.
	outlier, hasPeers bool
	// learnt is set for a point of the seed.
	learnt bool
	// regime counts the new levels that the series had taken and not left.
	regime int
}

func (p *point) time() time.Time { return time.Unix(p.start, 0).UTC() }

func (p *point) weekend() bool {
	return bucket.IsWeekend(time.Weekday(p.weekday))
}

// Detector follows one series. Give it each bucket with data once, oldest first.
type Detector struct {
	options Options
	*cadence
	points []point
	regime int
	// leftOut counts the buckets of the seed that were in an incident.
	leftOut int
	// settled is the first point that windows may hold: none reaches across a change of level.
	settled int
	// known is how many points the model may learn from. The model is fitted on
	// first use, so that recalling history costs next to nothing.
	known int
	model *model
	// recent compares the newest points with the model.
	recent []residual
}

// New returns a detector with no history.
func New(options Options) *Detector {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	return &Detector{options: options, cadence: options.cadence()}
}

// Test judges the next bucket.
func (d *Detector) Test(p Point) Result {
	d.add(p)
	result := d.judge(p.Peers)
	d.record(result.State)
	return result
}

// Recall takes the next bucket with the state that Test once gave it.
func (d *Detector) Recall(p Point, state State) {
	d.add(p)
	d.record(state)
}

// Review is Recall, and also tells again how the bucket compares with the model.
func (d *Detector) Review(p Point, state State) Result {
	d.add(p)
	result := d.judge(p.Peers)
	d.record(state)
	return result
}

func (d *Detector) add(p Point) {
	const hour, day = 3600, 24 * 3600
	_, offset := p.Start.In(d.options.Zone).Zone()
	local := p.Start.Unix() + int64(offset)
	days := int64(math.Floor(float64(local) / day))
	next := point{
		value: p.Value, n: p.N, stddev: p.Stddev, start: p.Start.Unix(), regime: d.regime, hasPeers: p.Peers > 0,
		day: int32(days), hour: uint8((local - days*day) / hour), weekday: uint8((days%7 + 7 + int64(time.Thursday)) % 7),
	}
	if d.options.Daily {
		next.hour = 0
	}
	if len(d.points) > 0 && d.points[len(d.points)-1].day != next.day {
		forgotten, _ := slices.BinarySearchFunc(d.points, next.day-int32(d.memory), func(p point, day int32) int { return int(p.day - day) })
		d.points = d.points[forgotten:]
		d.settled = max(0, d.settled-forgotten)
		d.refit()
	}
	d.points = append(d.points, next)
}

func (d *Detector) refit() {
	d.known = len(d.points)
	d.model = nil
}

func (d *Detector) record(state State) {
	newest := &d.points[len(d.points)-1]
	switch state {
	case Learning:
		d.settled = len(d.points)
		d.refit()
	case Low:
		newest.side = -1
		newest.outlier = true
	case High:
		newest.side = 1
		newest.outlier = true
	case NewLevel:
		d.enterLevel()
	case Returned:
		d.leaveLevel()
	}
}

// flagsOn counts the recent points flagged on a side, and finds the first, or else the newest point.
func (d *Detector) flagsOn(side int8) (count, first int) {
	first = len(d.points) - 1
	for i := first; i >= max(d.settled, len(d.points)-2*d.lasting); i-- {
		if d.points[i].side == side {
			count += 1
			first = i
		}
	}
	return count, first
}

func (d *Detector) enterLevel() {
	lows, first := d.flagsOn(-1)
	if highs, firstHigh := d.flagsOn(1); highs > lows {
		first = firstHigh
	}
	d.regime++
	for i := first; i < len(d.points); i++ {
		d.points[i].regime = d.regime
		d.points[i].side = 0
		d.points[i].outlier = false
	}
	d.settled = first
	d.refit()
}

// leaveLevel makes the level just left an incident in the one before it.
func (d *Detector) leaveLevel() {
	d.settled = len(d.points) - 1
	for i := d.settled; i >= 0 && d.points[i].regime == d.regime; i-- {
		d.points[i].regime = d.regime - 1
		d.points[i].outlier = i < d.settled
	}
	d.regime--
	d.refit()
}

func (d *Detector) judge(peers int) Result {
	newest := &d.points[len(d.points)-1]
	if len(d.points)+d.leftOut <= d.learning || len(d.points) < 2 {
		return Result{State: Learning}
	}
	d.compare()
	if !d.model.covers(newest) {
		return Result{State: Learning}
	}
	margin := 0.25*math.Log(float64(max(1, peers))) - 0.7*float64(d.options.Sensitivity)
	bucket := d.recent[len(d.recent)-1]
	result := Result{State: Normal, model: d.model, bucket: bucket, limit: d.windows[0].limit + margin}
	if change, found := d.changedLevel(margin); found {
		if d.model.isPreviousLevel(change) {
			result.State = Returned
			return result
		}
		result.State = Low
		result.Finding = d.describeLevel(change)
		if change.side() > 0 {
			result.State = High
		}
		if flags, _ := d.flagsOn(change.side()); flags+1 >= d.lasting {
			result.State = NewLevel
		}
	} else if finding := d.changedVariability(margin); finding != nil {
		result.State = Variable
		result.Finding = finding
	}
	return result
}

// compare brings the model and the recent residuals up to the newest point.
func (d *Detector) compare() {
	longest := d.windows[len(d.windows)-1].length
	first := len(d.points) - 1
	if d.model == nil || len(d.recent) == 0 || d.recent[len(d.recent)-1].start != d.points[first-1].start {
		first = max(d.settled, len(d.points)-longest-1)
		d.recent = d.recent[:0]
	} else {
		d.recent[len(d.recent)-1].point = d.points[first-1] // it has its state by now
	}
	if d.model == nil {
		d.model = fit(d.training(), d.regime, d.options)
	}
	for i := first; i < len(d.points); i++ {
		d.recent = append(d.recent, d.model.residual(&d.points[i]))
		d.discountFluke(&d.recent[len(d.recent)-1], i)
	}
}

// training chooses the points that the model learns from.
func (d *Detector) training() []point {
	known := d.points[:max(d.known, min(d.learning-d.leftOut, len(d.points)-1))]
	chosen := make([]point, 0, len(known))
	ofRegime := 0
	for i := range known {
		p := &known[i]
		if p.outlier && !recurs(known, p) {
			continue
		}
		if p.regime == d.regime {
			ofRegime++
		}
		if p.learnt || i < len(known)-d.learning || p.regime != d.regime || ofRegime <= d.learning {
			chosen = append(chosen, *p)
		}
	}
	// If nearly all that is remembered was flagged, there is nothing else to learn from. A seed may just be short.
	if ofRegime < d.lasting && (!known[0].learnt || ofRegime == 0) {
		return slices.Clone(d.points[:len(known)])
	}
	return chosen
}

// recurs tells whether an outlier has a twin a week away, with an ordinary
// bucket between them. Then it is a season that the model has yet to learn.
func recurs(points []point, p *point) bool {
	isOutlier := func(days int32) bool {
		i, found := slices.BinarySearchFunc(points, p, func(q point, p *point) int {
			return cmp.Or(cmp.Compare(q.day, p.day+days), cmp.Compare(q.hour, p.hour))
		})
		return found && points[i].outlier
	}
	return isOutlier(-7) && !isOutlier(-3) || isOutlier(7) && !isOutlier(4)
}
