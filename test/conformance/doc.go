// Package conformance is the suite that every warehouse passes. It holds only tests.
package conformance
