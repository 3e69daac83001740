package store

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
)

// Holder is the run that has a monitor's lease, if any.
type Holder struct {
	RunID     Text `db:"run_id"`
	Machine   Text `db:"machine"`
	ProcessID int  `db:"process_id"`
	Unexpired bool `db:"unexpired"`
}

// thisMachine names a set of process ids. Containers can share a host name, so
// on Linux it includes the boot and the namespace of ids.
var thisMachine = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return strings.Join(strings.Fields(host+" "+string(boot)+" "+namespace), " ")
})

// ownRuns has the ids of this process's runs that hold a lease. One that ended while the warehouse was away could not say so there.
var ownRuns sync.Map

// Host names the holder's machine, for people.
func (h Holder) Host() string {
	host, _, _ := strings.Cut(string(h.Machine), " ")
	return host
}

// OnThisHost tells whether the run that last had the lease was on a machine of this name.
func (h Holder) OnThisHost() bool { return h.Host() == Holder{Machine: Text(thisMachine())}.Host() }

// Live tells whether a run holds the lease and may still be working.
func (h Holder) Live() bool { return h.RunID != "" && h.Unexpired && !h.dead() }

func (h Holder) dead() bool {
	if string(h.Machine) != thisMachine() {
		return false
	}
	if h.ProcessID == os.Getpid() {
		_, working := ownRuns.Load(string(h.RunID))
		return !working
	}
	process, err := os.FindProcess(h.ProcessID)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
