package dialects

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// maxRepeat is the largest count in {n,m} that Postgres accepts.
const maxRepeat = 255

// ParsePattern parses a regular expression in Go's syntax, and refuses one that
// cannot mean the same on every warehouse.
func ParsePattern(pattern string) (*syntax.Regexp, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return parsed, portable(parsed, true, true)
}

// AnyCase is a pattern for plain text in any letter case. Warehouses' own
// lower() differ, with each other and with the locale.
func AnyCase(text string) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpLiteral, Flags: syntax.FoldCase, Rune: []rune(CleanText(text))}
}

// portable checks a node that may be the first or last thing its pattern matches.
func portable(node *syntax.Regexp, first, last bool) error {
	switch node.Op {
	case syntax.OpRepeat:
		if max(node.Min, node.Max) > maxRepeat {
			return fmt.Errorf("a repeat count above %d does not work on every warehouse; use a length check", maxRepeat)
		}
	case syntax.OpBeginLine:
		if !first {
			return errors.New(`with (?m), ^ works on every warehouse only at the start of the pattern; write \n instead`)
		}
	case syntax.OpEndLine:
		if !last {
			return errors.New(`with (?m), $ works on every warehouse only at the end of the pattern; write \n instead`)
		}
	case syntax.OpLiteral:
		if slices.Contains(node.Rune, 0) {
			return errors.New("NUL cannot be stored on every warehouse, so it cannot be matched")
		}
	default:
	}
	for i, sub := range node.Sub {
		subFirst := first
		subLast := last
		switch node.Op {
		case syntax.OpConcat:
			subFirst = first && i == 0
			subLast = last && i == len(node.Sub)-1
		case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
			subFirst = false
			subLast = false
		default:
		}
		if err := portable(sub, subFirst, subLast); err != nil {
			return err
		}
	}
	return nil
}

// PatternFlavor is how an engine spells what POSIX extended expressions lack.
type PatternFlavor struct {
	// Escape writes a character that is not printable ASCII.
	Escape                       func(rune) string
	WordBoundary, NoWordBoundary string // of ASCII words, as in Go
}

// Write spells a pattern with explicit classes and no flags, for an engine in
// which a dot matches a newline and ^ and $ match only at the ends of the text.
func (f PatternFlavor) Write(node *syntax.Regexp) string {
	switch node.Op {
	case syntax.OpLiteral:
		return f.literal(node)
	case syntax.OpCharClass:
		return f.class(node.Rune)
	case syntax.OpAnyChar:
		return "."
	case syntax.OpAnyCharNotNL:
		return "[^" + f.char('\n') + "]"
	case syntax.OpBeginText:
		return "^"
	case syntax.OpEndText:
		return "$"
	case syntax.OpBeginLine:
		return "(^|" + f.char('\n') + ")"
	case syntax.OpEndLine:
		return "($|" + f.char('\n') + ")"
	case syntax.OpWordBoundary:
		return f.WordBoundary
	case syntax.OpNoWordBoundary:
		return f.NoWordBoundary
	case syntax.OpCapture:
		return f.Write(node.Sub[0])
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		// Laziness is dropped: it changes what is matched, not whether.
		return f.atom(node.Sub[0]) + quantifier(node)
	case syntax.OpConcat:
		return f.join(node.Sub, "")
	case syntax.OpAlternate:
		return "(" + f.join(node.Sub, "|") + ")"
	case syntax.OpEmptyMatch:
		return "()"
	default:
		return f.class(nil)
	}
}

func quantifier(node *syntax.Regexp) string {
	switch {
	case node.Op == syntax.OpStar:
		return "*"
	case node.Op == syntax.OpPlus:
		return "+"
	case node.Op == syntax.OpQuest:
		return "?"
	case node.Max < 0:
		return fmt.Sprintf("{%d,}", node.Min)
	case node.Max == node.Min:
		return fmt.Sprintf("{%d}", node.Min)
	}
	return fmt.Sprintf("{%d,%d}", node.Min, node.Max)
}

func (f PatternFlavor) atom(node *syntax.Regexp) string {
	single := node.Op == syntax.OpLiteral && len(node.Rune) == 1
	if single || slices.Contains([]syntax.Op{syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpAlternate}, node.Op) {
		return f.Write(node)
	}
	return "(" + f.Write(node) + ")"
}

func (f PatternFlavor) join(nodes []*syntax.Regexp, separator string) string {
	parts := make([]string, len(nodes))
	for i, node := range nodes {
		parts[i] = f.Write(node)
	}
	return strings.Join(parts, separator)
}

func (f PatternFlavor) literal(node *syntax.Regexp) string {
	var out strings.Builder
	for _, r := range node.Rune {
		if node.Flags&syntax.FoldCase == 0 || unicode.SimpleFold(r) == r {
			out.WriteString(f.char(r))
			continue
		}
		out.WriteString("[" + f.char(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			out.WriteString(f.char(other))
		}
		out.WriteString("]")
	}
	return out.String()
}

// class writes sorted pairs of first and last characters, leaving out NUL.
func (f PatternFlavor) class(ranges []rune) string {
	open := "["
	if len(ranges) > 2 && ranges[0] == 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		open = "[^"
		ranges = slices.Clone(ranges[1 : len(ranges)-1])
		for i := 0; i < len(ranges); i += 2 {
			ranges[i]++
			ranges[i+1]--
		}
	}
	var members strings.Builder
	for pair := range slices.Chunk(ranges, 2) {
		switch low, high := max(pair[0], 1), pair[1]; {
		case low == high:
			members.WriteString(f.char(low))
		case low < high:
			members.WriteString(f.char(low) + "-" + f.char(high))
		}
	}
	if members.Len() == 0 {
		return "(.^)" // matches nothing
	}
	return open + members.String() + "]"
}

func (f PatternFlavor) char(r rune) string {
	switch {
	case strings.ContainsRune(`\.+*?()|[]{}^$-`, r):
		return `\` + string(r)
	case r < ' ' || r > '~':
		return f.Escape(r)
	}
	return string(r)
}
