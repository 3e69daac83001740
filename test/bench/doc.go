// Package bench measures the built binary beside what it should be compared
// with. It holds only benchmarks, under the build tag bench; `make bench` runs them.
package bench
