package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/results"
)

const (
	// enough is how many units thin buckets are pooled to.
	enough = 20
	// sureness is the confidence that a share must be past its limit with. It is tested in every run, so it is high.
	sureness = 0.999
	// A jump loses this much of what usually gets a score. Errors should hardly happen, so less is borne of them.
	errorJump         = 0.1
	notApplicableJump = 0.25
	// tolerableErrors is the share past which errors are trouble even if they have always been so many.
	tolerableErrors = 0.25
	// bearableErrors is the most that a trouble can end at, which is well short of that.
	bearableErrors = 0.2
)

// loss counts the units of some buckets that got no score for one reason, among those that could have.
type loss struct {
	since       time.Time
	lost, tried int64
}

func (l loss) share() float64 { return float64(l.lost) / float64(l.tried) }

func (l loss) surelyOver(limit float64) bool {
	return l.tried > 0 && stats.Wilson(l.share(), float64(l.tried), sureness).Low > limit
}

// losses is the buckets in which something was tried, oldest first.
type losses []loss

func (ls losses) total() loss {
	var sum loss
	for _, l := range slices.Backward(ls) {
		sum = loss{l.since, sum.lost + l.lost, sum.tried + l.tried}
	}
	return sum
}

// latest is the fewest of the newest buckets that have so many units, or all of them.
func (ls losses) latest(units int64) losses {
	first := len(ls)
	for ; first > 0 && units > 0; first-- {
		units -= ls[first-1].tried
	}
	return ls[first:]
}

// usual is a share that the buckets seldom passed: nights with other traffic count, and an old incident does not.
func (ls losses) usual() float64 {
	var shares []float64
	for len(ls) > 0 {
		pool := ls.latest(enough)
		shares = append(shares, pool.total().share())
		ls = ls[:len(ls)-len(pool)]
	}
	slices.Sort(shares)
	return shares[len(shares)*85/100]
}

// jump finds the newest buckets that lost clearly more than was usual before them: a further share of the rest.
func (ls losses) jump(size float64) (recent loss, found bool) {
	for length := 1; length < len(ls); length += (length + 1) / 2 {
		before := ls[:len(ls)-length]
		after := ls[len(ls)-length:]
		if before.total().tried < enough {
			break
		}
		limit := further(before.usual(), size)
		if after.latest(enough/2).total().share() > limit && after.total().surelyOver(limit) {
			return after.total(), true
		}
	}
	return loss{}, false
}

func further(usual, size float64) float64 { return usual + size*(1-usual) }

// goesOn tells whether a known trouble is less than halfway back from a jump. It
// is measured against what was usual when it began, however long ago and whatever has been edited since.
func (ls losses) goesOn(earlier *results.Trouble, size float64) (recent loss, still bool) {
	if earlier == nil {
		return loss{}, false
	}
	first := max(0, min(ls.find(earlier.Since), len(ls)-1))
	recent = ls[first:].latest(enough).total()
	return recent, recent.tried == 0 || recent.share() == 1 || recent.share() > further(earlier.Usual, size/2)
}

// usualBefore is the usual share of the buckets before a time, or otherwise if they are too few.
func (ls losses) usualBefore(since time.Time, otherwise float64) float64 {
	before := ls[:ls.find(since)]
	if before.total().tried < enough {
		return otherwise
	}
	return before.usual()
}

func (ls losses) find(since time.Time) int {
	i, _ := slices.BinarySearchFunc(ls, since, func(l loss, since time.Time) int { return l.since.Compare(since) })
	return i
}

// errors finds an evaluator that fails on too many units, as when a model refuses them or answers with no verdict.
func (e Evidence) errors(evaluator Evaluator) *results.Trouble {
	var ls losses
	for _, c := range evaluator.Counts {
		if c.Scored+c.Errors > 0 {
			ls = append(ls, loss{c.Start, c.Errors, c.Scored + c.Errors})
		}
	}
	t := &results.Trouble{Kind: results.TroubleJudge, Evaluator: evaluator.Name, Cause: e.cause(evaluator.Models...)}
	if len(evaluator.Models) == 0 {
		t.Kind = results.TroubleCheck
		t.Cause = e.cause(e.Monitor)
	}
	earlier := e.earlier(t.Kind, evaluator.Name)
	recent, found := ls.goesOn(earlier, errorJump)
	if found && recent.tried == 0 {
		return unchanged(earlier, evaluator)
	}
	if !found {
		recent = ls.latest(enough / 2).total()
		mostlyErrors := recent.lost > 2 && recent.share() > 0.5
		neverScored := recent.tried > 0 && ls.total().share() == 1
		found = mostlyErrors || neverScored || recent.surelyOver(tolerableErrors)
	}
	if !found && earlier == nil {
		recent, found = ls.jump(errorJump)
	}
	if !found {
		return nil
	}
	t.Since = recent.since
	t.Usual = min(bearableErrors, ls.usualBefore(t.Since, bearableErrors))
	t.Reason = fmt.Sprintf("The %s %s failed on %d of the latest %d units, which have no score.", t.Kind, evaluator.Name, recent.lost, recent.tried)
	if evaluator.Error != "" {
		t.Reason += " For example: " + sentence(evaluator.Error)
	}
	t.NextStep = "The rows of scores with the status error give the reasons; `assay preview` tries it on a few units."
	return t
}

// unchanged is an earlier trouble on which there is no news.
func unchanged(earlier *results.Trouble, evaluator Evaluator) *results.Trouble {
	t := *earlier
	t.Evaluator = evaluator.Name
	return &t
}

// unscored finds an evaluator that too many units are not applicable to, as when a field has vanished.
func (e Evidence) unscored(evaluator Evaluator) *results.Trouble {
	var ls losses
	var applicable []observation
	var ofVersion int
	for _, c := range evaluator.Counts {
		tried := c.Scored + c.Errors + c.NotApplicable
		if tried == 0 {
			continue
		}
		ls = append(ls, loss{c.Start, c.NotApplicable, tried})
		applicable = append(applicable, observation{c.Start.In(e.Calendar.Zone), tried - c.NotApplicable})
		ofVersion++
		if c.Version != evaluator.Version {
			ofVersion = 0
		}
	}
	earlier := e.earlier(results.TroubleUnscored, evaluator.Name)
	recent, found := ls.goesOn(earlier, notApplicableJump)
	if found && recent.tried == 0 {
		return unchanged(earlier, evaluator)
	}
	gap, outage := endingGap(nil, applicable)
	none := ls[len(ls)-len(gap):].total()
	neverApplied := len(gap) > 0 && len(gap) == len(ls) && (none.tried >= enough || evaluator.Missing != "")
	if outage || neverApplied || found && recent.share() == 1 {
		recent = none
		found = true
	}
	if !found && earlier == nil {
		// An edit may well change what an evaluator applies to, so a jump is looked for within a version.
		recent, found = ls[len(ls)-ofVersion:].jump(notApplicableJump)
	}
	if !found {
		return nil
	}

	t := &results.Trouble{Kind: results.TroubleUnscored, Evaluator: evaluator.Name, Since: recent.since, Usual: ls.usualBefore(recent.since, 1)}
	t.Reason = fmt.Sprintf("%s did not apply to %d of the latest %d units, far more than before.", evaluator.subject(), recent.lost, recent.tried)
	if recent.share() == 1 {
		t.Reason = fmt.Sprintf("%s has scored nothing since %s: it did not apply to any of %d units.", evaluator.subject(), prose.Time(recent.since), recent.tried)
	}
	t.Cause = e.cause(e.Monitor, evaluator.Name)
	t.NextStep = "See whether the agent's traffic has changed. If such units are to be expected, filter them out."
	if evaluator.Missing != "" {
		t.Cause = e.cause(e.Agent, evaluator.Missing)
		t.NextStep = "See whether the agent's calls fail or its traces have changed, and check " + evaluator.Missing + "."
	}
	return t
}

func (e Evaluator) subject() string {
	if len(e.Models) == 0 {
		return "The check " + e.Name
	}
	return "The judge " + e.Name
}
