package store

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/assay/assay/internal/results"
)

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

// locate adds what only this machine can tell of a lease's holder.
func locate(h *results.Holder) {
	h.OnThisHost = h.Host() == results.Holder{Machine: results.Text(thisMachine())}.Host()
	h.Exited = hasExited(*h)
}

func hasExited(h results.Holder) bool {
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
