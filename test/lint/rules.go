//go:build ruleguard

// Package lint holds the project's own rules for golangci-lint.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

// An if may declare what its condition tests, or check the error of one call. Any other work goes on a line of its own.
func workInInitializer(m dsl.Matcher) {
	const advice = "this statement is hidden in an if; give it a line of its own"
	m.Match(`if $init; $_ { $*_ }`, `if $init; $_ { $*_ } else { $*_ }`, `if $init; $_ { $*_ } else if $*_ { $*_ }`).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `) && !m["init"].Text.Matches(`^(_, )?err = `)).
		Report(advice)
	m.Match(`switch $init; { $*_ }`, `switch $init; $_ { $*_ }`).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `)).
		Report("this statement is hidden in a switch; give it a line of its own")
}
