package testenv

import "sync"

var (
	mu       sync.Mutex
	stoppers []func()
)

// AtEnd has Main stop a server that a package's tests share.
func AtEnd(stop func()) {
	mu.Lock()
	defer mu.Unlock()
	stoppers = append(stoppers, stop)
}

// Main runs a package's tests, then stops the servers that they started. Call it from TestMain.
func Main(m interface{ Run() int }) int {
	defer func() {
		for _, stop := range stoppers {
			stop()
		}
	}()
	return m.Run()
}
