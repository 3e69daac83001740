package scoring

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

// Allowance is the calls that one command may make, over all its monitors. It is safe for concurrent use.
type Allowance struct {
	limit int
	// whole, unless nil, is the allowance that this is a part of.
	whole *Allowance
	// predicted holds the keys of the calls that a dry run has counted.
	predicted sync.Map

	mu        sync.Mutex
	used      int
	byMonitor map[string]int
}

// NewAllowance allows so many calls.
func NewAllowance(calls int) *Allowance { return &Allowance{limit: calls, byMonitor: map[string]int{}} }

// ErrPartUsed is the ErrBudget of a part of an allowance.
var ErrPartUsed = fmt.Errorf("%w: the calls set aside are used", ErrBudget)

// Part allows at most so many of the calls that are left.
func (a *Allowance) Part(calls int) *Allowance { return &Allowance{limit: calls, whole: a} }

func (a *Allowance) take(m *monitors.Monitor) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.whole != nil {
		if a.used >= a.limit {
			return ErrPartUsed
		}
		a.used++
		return a.whole.take(m)
	}
	if own := m.Budget.CallsPerRun; own != nil && a.byMonitor[m.Name] >= *own {
		return fmt.Errorf("%w: calls_per_run is %d in %s", ErrBudget, *own, m.File)
	}
	if a.used >= a.limit {
		return fmt.Errorf("%w: calls_per_run is %d for the project ([budget] in %s)", ErrBudget, a.limit, monitors.SettingsFile)
	}
	a.used++
	a.byMonitor[m.Name]++
	return nil
}

// dailyBudget keeps a job within usd_per_day. It takes a share of the day's money
// from the warehouse before spending it, and gives back what is left. So other
// runners see the money as spent, and after a crash it stays so.
type dailyBudget struct {
	session          *session
	project, monitor float64 // the limits; infinite if not set

	mu      sync.Mutex
	settled *sync.Cond
	day     time.Time
	free    float64
	out     int  // calls whose cost is not yet known
	drained bool // the last share was the rest of the day's money
}

func newDailyBudget(s *session) *dailyBudget {
	none := new(math.Inf(1))
	p := &dailyBudget{session: s, project: *cmp.Or(s.Settings.Budget.USDPerDay, none), monitor: *cmp.Or(s.Monitor.Budget.USDPerDay, none)}
	p.settled = sync.NewCond(&p.mu)
	return p
}

func (p *dailyBudget) limited() bool { return !math.IsInf(min(p.project, p.monitor), 1) }

func dayOf(instant time.Time) time.Time { return instant.UTC().Truncate(24 * time.Hour) }

// reserve sets aside the most that a call can cost. Near the limit it waits for
// the calls in flight, which mostly cost less.
func (p *dailyBudget) reserve(usd float64) error {
	if !p.limited() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var err error
		switch today := dayOf(time.Now()); {
		case p.out > 0 && (today != p.day || p.free < usd && p.drained):
			p.settled.Wait()
		case today != p.day:
			err = p.giveBack()
			p.day = today
			p.drained = false
		case p.free >= usd:
			p.free -= usd
			p.out += 1
			return nil
		case p.drained:
			return fmt.Errorf("%w: usd_per_day leaves too little today (UTC) for another call", ErrBudget)
		default:
			err = p.refill(usd)
		}
		if err != nil {
			return err
		}
	}
}

func (p *dailyBudget) refill(needed float64) error {
	share := min(p.project, p.monitor) / 20
	if p.session.Store.Warehouse.Traits().Metered {
		share *= 5
	}
	wanted := max(share, 2*needed-p.free)
	return p.session.withStore(func(ctx context.Context, st *store.Store) error {
		granted, err := st.Reserve(ctx, p.reservation(0), func(spent store.Spent) float64 {
			return max(min(wanted, p.project-spent.Project, p.monitor-spent.Monitor), 0)
		})
		if err == nil {
			p.free += granted
			p.drained = granted < wanted
		}
		return err
	})
}

func (p *dailyBudget) settle(reserved, spent float64) {
	if !p.limited() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = p.free + reserved - spent
	p.out -= 1
	p.settled.Broadcast()
}

// giveBack must be called with no call in flight.
func (p *dailyBudget) giveBack() error {
	unspent := p.reservation(-p.free)
	p.free = 0
	return p.session.withStore(func(ctx context.Context, st *store.Store) error { return st.Settle(ctx, unspent) })
}

func (p *dailyBudget) reservation(usd float64) store.Reservation {
	return store.Reservation{Day: p.day, Monitor: results.Text(p.session.Monitor.Name), RunID: results.Text(p.session.RunID), USD: usd}
}
