package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/evaluators/stats"
	"github.com/assay/assay/runner/store"
)

const (
	// enough is how many units thin buckets are pooled to.
	enough = 20
	// sureness is the confidence that a share must be past its limit with. It is tested in every run, so it is high.
	sureness = 0.999
	// A jump loses this much of what usually gets a score. Errors should hardly happen, so less is borne of them.
	errorJump, notApplicableJump = 0.1, 0.25
	// tolerableErrors is the share past which errors are trouble even if they have always been so many.
	tolerableErrors = 0.25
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

// jump finds the newest buckets that lost clearly more than was usual before them. A jump that is
// known, since earlier, goes on until the latest units are more than halfway back.
func (ls losses) jump(size float64, earlier *store.Trouble) (recent loss, usual float64, found bool) {
	limit := func(share float64) float64 { return usual + share*(1-usual) }
	if earlier != nil {
		first, _ := slices.BinarySearchFunc(ls, earlier.Since, func(l loss, since time.Time) int { return l.since.Compare(since) })
		if first > 0 && first < len(ls) {
			usual = ls[:first].usual()
			recent = ls[first:].latest(enough).total()
			return recent, usual, recent.share() > limit(size/2)
		}
	}
	for length := 1; length < len(ls); length += (length + 1) / 2 {
		before, after := ls[:len(ls)-length], ls[len(ls)-length:]
		if before.total().tried < enough {
			break
		}
		usual = before.usual()
		goesOn := after.latest(enough/2).total().share() > limit(size)
		if goesOn && after.total().surelyOver(limit(size)) {
			return after.total(), usual, true
		}
	}
	return loss{}, 0, false
}

// errors finds an evaluator that fails on too many units, as when a model refuses them or answers with no verdict.
func (e Evidence) errors(evaluator Evaluator) *store.Trouble {
	var ls losses
	for _, c := range evaluator.Counts {
		if c.Scored+c.Errors > 0 {
			ls = append(ls, loss{c.Start, c.Errors, c.Scored + c.Errors})
		}
	}
	if len(ls) == 0 {
		return nil
	}
	t := &store.Trouble{Kind: store.TroubleJudge, Evaluator: evaluator.Name, Cause: e.cause(evaluator.Models...)}
	if len(evaluator.Models) == 0 {
		t.Kind = store.TroubleCheck
		t.Cause = e.cause(e.Monitor)
	}
	earlier := e.earlier(t.Kind, evaluator.Name)

	recent := ls.latest(enough / 2).total()
	mostlyErrors := recent.lost > 2 && recent.share() > 0.5
	neverScored := ls.total().share() == 1
	tooMany := recent.surelyOver(tolerableErrors) || earlier != nil && recent.share() > tolerableErrors
	if !mostlyErrors && !neverScored && !tooMany {
		var jumped bool
		recent, _, jumped = ls.jump(errorJump, earlier)
		if !jumped {
			return nil
		}
	}
	t.Since = recent.since
	t.Reason = fmt.Sprintf("The %s %s failed on %d of the latest %d units, which have no score.", t.Kind, evaluator.Name, recent.lost, recent.tried)
	if evaluator.Error != "" {
		t.Reason += " For example: " + sentence(evaluator.Error)
	}
	t.NextStep = "The rows of scores with the status error give the reasons; `assay preview` tries it on a few units."
	return t
}

// unscored finds an evaluator that too many units are not applicable to, as when a field has vanished.
func (e Evidence) unscored(evaluator Evaluator) *store.Trouble {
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
	if len(ls) == 0 {
		return nil
	}
	t := &store.Trouble{Kind: store.TroubleUnscored, Evaluator: evaluator.Name, Cause: e.cause(e.Agent)}
	t.NextStep = "See whether the agent's calls fail or its traces have changed; `assay doctor` shows which fields they have."
	if evaluator.Missing != "" {
		t.NextStep = "See whether the agent's calls fail or its traces have changed, and check " + evaluator.Missing + "."
	}
	earlier := e.earlier(t.Kind, evaluator.Name)

	gap, outage := endingGap(nil, applicable)
	none := ls[len(ls)-len(gap):].total()
	neverApplied := len(gap) == len(ls) && (none.tried >= enough || evaluator.Missing != "")
	// An edit may well change what an evaluator applies to, so a jump is looked for within a version.
	recent, usual, jumped := ls[len(ls)-ofVersion:].jump(notApplicableJump, earlier)
	switch {
	case outage, neverApplied, len(gap) > 0 && earlier != nil:
		t.Since = none.since
		t.Reason = fmt.Sprintf("%s has scored nothing since %s: it did not apply to any of %d units.", evaluator.subject(), showTime(none.since), none.tried)
	case jumped:
		t.Since = recent.since
		t.Reason = fmt.Sprintf("%s did not apply to %d of the latest %d units; before, that was seldom over %.0f%%.", evaluator.subject(), recent.lost, recent.tried, 100*usual)
	default:
		return nil
	}
	return t
}

func (e Evaluator) subject() string {
	if len(e.Models) == 0 {
		return "The check " + e.Name
	}
	return "The judge " + e.Name
}
