//go:build fault

package fault

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/testutil"
)

// TestTheDailyBudgetHolds has runners of three monitors die and crowd each other until the day's money is gone.
func TestTheDailyBudgetHolds(t *testing.T) {
	const usdPerDay = 0.25
	eachServer(t, func(t *testing.T, backend testutil.Backend) {
		today := time.Now().UTC().YearDay()
		w := newWorld(t, backend, rand.New(rand.NewPCG(1, 0)))
		w.write("assay.toml", agentTable+w.judge.toml("${PAYER}")+fmt.Sprintf("[budget]\ncalls_per_run = %d\nusd_per_day = %v", callsPerRun, usdPerDay))
		for _, name := range []string{"m", "n", "o"} {
			w.write("monitors/"+name+".toml", strings.Replace(monitorTables, "How good", name+": How good", 1))
		}
		w.insert(slices.Concat(newTraffic(w.random, 24).arrivals...))
		w.now = hourStart(25)
		w.usual = 200 * time.Millisecond
		for range 4 {
			w.kill()
			w.crowd()
		}
		for paid := -1; paid < len(w.judge.paid()); w.crowd() {
			paid = len(w.judge.paid())
		}
		spent := 0.0
		for _, p := range w.judge.paid() {
			spent += p.usd
		}
		if time.Now().UTC().YearDay() != today {
			t.Skip("skipped: a new day's budget began")
		}
		if spent > usdPerDay || spent < usdPerDay/3 {
			t.Errorf("spent $%.4f of $%v", spent, usdPerDay)
		}
	})
}
