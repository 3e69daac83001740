package health

import (
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/bucket"
)

const (
	// surprising is the evidence, in log odds, that makes a gap more than chance:
	// an agent with a hundred ordinary gaps a month has a false one every few years.
	surprising = 11
	// mostSurprise is as much as one bucket can say, so that it takes two.
	mostSurprise = surprising / 2.0
	// longestRest is a gap that is an outage for any agent that has never had one half as long.
	longestRest = 7 * 24 * time.Hour
)

// observation is how many of something a bucket had: units, or scores.
type observation struct {
	// start is in the monitor's time zone.
	start time.Time
	count int64
}

// slot is a time of the week whose buckets are alike: an hour of a weekday, or of the weekend.
type slot int

const (
	hoursInDay = 24
	slots      = 2 * hoursInDay
	weekHours  = 7 * hoursInDay
)

func (o observation) weekend() bool {
	return bucket.IsWeekend(o.start.Weekday())
}

// dayType is 0 on weekdays and 1 at weekends.
func (o observation) dayType() int {
	if o.weekend() {
		return 1
	}
	return 0
}

func (o observation) slot() slot    { return slot(o.dayType()*hoursInDay + o.start.Hour()) }
func (o observation) weekHour() int { return int(o.start.Weekday())*hoursInDay + o.start.Hour() }

// occupancy counts the buckets seen, and the empty ones among them.
type occupancy struct {
	seen, empty float64
	// least is the smallest count in any of them.
	least int64
}

func (c occupancy) with(count int64) occupancy {
	if c.seen == 0 || count < c.least {
		c.least = count
	}
	c.seen++
	if count == 0 {
		c.empty++
	}
	return c
}

// emptyShare is the chance of an empty bucket, which is never taken for 0 or 1.
func (c occupancy) emptyShare() float64 { return (c.empty + 0.5) / (c.seen + 1) }

// habits is when buckets are usually empty. Outages are kept out of it, so that
// one long gap does not make the next look ordinary.
type habits struct {
	all       occupancy
	byDayType [2]occupancy
	bySlot    [slots]occupancy
	// active has the hours of the day at which there has ever been anything, and paused is true after any gap.
	active [hoursInDay]bool
	paused bool
	// recent are the latest outages.
	recent [][]observation
	// longestGap is the longest of all, outages too.
	longestGap time.Duration
	// These count the outages in a row that have covered a time of the week. One that recurs is a new habit.
	outagesBySlot [slots]int
	outagesByHour [weekHours]int
}

// recurring is how many outages at one time of the week make a habit.
const recurring = 2

// endingGap returns the empty buckets that a series ends with, and whether they are too
// many to be chance, given how often buckets at those times of the week were empty before.
// The past is of the source before the series began, and only shows when the agent rests.
func endingGap(past, series []observation) (gap []observation, outage bool) {
	var h habits
	h.addRests(past)
	for _, o := range series {
		if o.count == 0 {
			gap = append(gap, o)
			continue
		}
		if len(gap) > 0 && h.all.seen > 0 { // before its first unit, an agent had no habits
			h.addGap(gap)
		}
		gap = nil
		h.add(o)
		h.active[o.start.Hour()] = true
		h.outagesBySlot[o.slot()] = 0
		h.outagesByHour[o.weekHour()] = 0
	}
	return gap, h.isOutage(gap)
}

func (h *habits) addRests(past []observation) {
	var bySlot [slots]occupancy
	begun := false
	for _, o := range past {
		begun = begun || o.count > 0
		if begun {
			bySlot[o.slot()] = bySlot[o.slot()].with(o.count)
		}
	}
	for s, c := range bySlot {
		if c.seen > 0 && c.empty == c.seen {
			h.outagesBySlot[s] = recurring
		}
	}
}

func (h *habits) add(o observation) {
	h.all = h.all.with(o.count)
	h.byDayType[o.dayType()] = h.byDayType[o.dayType()].with(o.count)
	h.bySlot[o.slot()] = h.bySlot[o.slot()].with(o.count)
}

// addGap takes a gap that has ended.
func (h *habits) addGap(gap []observation) {
	const (
		// A gap in the first day of an agent that always had this many is kept out, until it is seen to recur.
		plenty = 5
		// So many outages within two days are how the agent works, in bursts.
		frequent = 3
		twoDays  = 48 * time.Hour
	)
	outage := h.isOutage(gap) || h.all.seen < hoursInDay && h.all.least >= plenty
	h.paused = true
	h.longestGap = max(h.longestGap, lengthOf(gap))
	if !outage {
		h.addEmpty(gap)
		return
	}
	h.recent = slices.DeleteFunc(h.recent, func(old []observation) bool { return gap[0].start.Sub(old[0].start) >= twoDays })
	h.recent = append(h.recent, gap)
	if len(h.recent) < frequent {
		h.addOutage(gap)
		return
	}
	for _, o := range slices.Concat(h.recent...) {
		h.add(o)
	}
	h.recent = nil
}

func (h *habits) addEmpty(gap []observation) {
	for _, o := range gap {
		if !h.recurs(o) {
			h.add(o)
		}
	}
}

func (h *habits) addOutage(gap []observation) {
	var slotCovered [slots]bool
	for _, o := range gap[:min(len(gap), weekHours)] {
		h.outagesByHour[o.weekHour()]++
		slotCovered[o.slot()] = true
	}
	for s, covered := range slotCovered {
		if covered {
			h.outagesBySlot[s]++
		}
	}
}

// recurs tells whether the agent has taken to resting at this time. Many do at weekends, so there once is enough.
func (h *habits) recurs(o observation) bool {
	byHour := h.outagesByHour[o.weekHour()]
	return h.outagesBySlot[o.slot()] >= recurring || byHour >= recurring || byHour > 0 && o.weekend()
}

func (h *habits) isOutage(gap []observation) bool {
	// However little is known of an agent, it is missed in the end.
	if lengthOf(gap) >= max(longestRest, 2*h.longestGap) {
		return true
	}
	var surprise float64
	for i, o := range gap {
		surprise += min(mostSurprise, h.surprise(o, i))
	}
	return surprise >= surprising
}

func lengthOf(gap []observation) time.Duration {
	if len(gap) == 0 {
		return 0
	}
	return gap[len(gap)-1].start.Sub(gap[0].start)
}

// surprise is the evidence of an outage in an empty bucket that follows some others.
func (h *habits) surprise(o observation, emptyBefore int) float64 {
	// known is how many buckets it takes to say how often such buckets are empty.
	const known = 12
	alike := h.byDayType[o.dayType()]
	switch {
	case h.recurs(o), h.paused && !h.active[o.start.Hour()]:
		return 0
	case o.weekend() && alike.seen < known && h.restsAtTimes():
		return 0
	case h.all.seen < known:
		// So few say little, and each empty bucket makes the next more likely.
		soFar := occupancy{seen: h.all.seen + float64(emptyBefore), empty: h.all.empty + float64(emptyBefore)}
		return max(-math.Log(soFar.emptyShare()), busy(h.all))
	case alike.seen < known:
		alike = h.all
	}
	own := h.bySlot[o.slot()]
	chance := (own.empty + 2*alike.emptyShare()) / (own.seen + 2)
	// An agent that works in bursts may only happen to have been busy at this hour so far.
	byLuck := alike.emptyShare() * math.Pow(1-alike.emptyShare(), own.seen)
	return max(-math.Log(chance), min(busy(own), -math.Log(byLuck)))
}

// restsAtTimes tells whether the agent has hours of rest, and so may well have days of rest too.
func (h *habits) restsAtTimes() bool {
	const often = 0.1
	return h.all.empty > often*h.all.seen || h.paused && slices.Contains(h.active[:], false)
}

// busy is the surprise at an empty bucket where none has come near it, however few have been seen.
func busy(c occupancy) float64 { return math.Log(max(1, float64(c.least)/2)) }
