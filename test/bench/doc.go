// Package bench measures the built binary beside what it should be compared
// with. It holds only benchmarks; `make bench` runs them.
package bench
