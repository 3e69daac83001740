package compile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/dialects"
	"github.com/assay/assay/internal/trace/rule"
)

// ruleWriter turns rules into SQL. Each named value is a column of one of
// several nested selects, so that it is worked out once a row.
type ruleWriter struct {
	dialects.Dialect
	variables map[*rule.Node]string
	// stages holds the columns that each select adds; a column uses only those of earlier stages.
	stages  [][]string
	stageOf map[*rule.Node]int
	needs   int // the stages that the SQL being written depends on
	nesting int // of lists, whose items need names of their own
}

func newRuleWriter(d dialects.Dialect, variables map[*rule.Node]string) *ruleWriter {
	return &ruleWriter{Dialect: d, variables: variables, stageOf: map[*rule.Node]int{}}
}

func (w *ruleWriter) write(n *rule.Node) string {
	arg := func(i int) string { return w.write(n.Args[i]) }
	switch n.Op {
	case rule.OpVariable:
		return w.variables[n]
	case rule.OpNamed:
		return w.named(n)
	case rule.OpLiteral:
		return w.String(n.Words[0])
	case rule.OpAt:
		return w.JSONAt(w.path(n))
	case rule.OpText:
		return w.JSONText(w.path(n.Args[0]))
	case rule.OpMembers:
		return w.Members(arg(0))
	case rule.OpMember:
		return w.Member(arg(0), arg(1))
	case rule.OpString:
		return w.JSONString(arg(0))
	case rule.OpParse:
		return w.ToJSON(arg(0), dialects.Text)
	case rule.OpConcat:
		return "(" + w.each(n.Args, " || ") + ")"
	case rule.OpLower:
		return "lower(" + arg(0) + ")"
	case rule.OpLeft:
		return "left(" + arg(0) + ", " + strconv.Itoa(len(n.Words[0])) + ")"
	case rule.OpNonEmpty:
		return "nullif(" + arg(0) + ", '')"
	case rule.OpLookup:
		return w.lookup(n)
	case rule.OpFirst:
		return "coalesce(" + w.each(n.Args, ", ") + ")"
	case rule.OpIf:
		if len(n.Args) > 2 {
			return fmt.Sprintf("case when %s then %s else %s end", arg(0), arg(1), arg(2))
		}
		return fmt.Sprintf("case when %s then %s end", arg(0), arg(1))
	case rule.OpExists:
		return "(" + arg(0) + " is not null)"
	case rule.OpIn:
		return w.in(n.Args[0], n.Words)
	case rule.OpNot:
		return "(not coalesce(" + arg(0) + ", false))"
	case rule.OpAll:
		return "(" + w.each(n.Args, " and ") + ")"
	case rule.OpAny:
		return "(" + w.each(n.Args, " or ") + ")"
	case rule.OpElements:
		return w.Elements(arg(0))
	case rule.OpIndexes:
		return w.Indexes(arg(0), arg(1))
	}
	return w.overList(n)
}

func (w *ruleWriter) each(nodes []*rule.Node, separator string) string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		parts[i] = w.write(n)
	}
	return strings.Join(parts, separator)
}

// path joins paths that follow one another, so that they are one look-up.
func (w *ruleWriter) path(n *rule.Node) (json string, keys []string) {
	for ; n.Op == rule.OpAt; n = n.Args[0] {
		keys = append(n.Words[:len(n.Words):len(n.Words)], keys...)
	}
	return w.write(n), keys
}

func (w *ruleWriter) named(n *rule.Node) string {
	stage, written := w.stageOf[n]
	if !written {
		outer := w.needs
		w.needs = 0
		column := as(w.write(n.Args[0]), n.Words[0])
		stage = w.needs
		w.needs = outer
		if stage == len(w.stages) {
			w.stages = append(w.stages, nil)
		}
		w.stages[stage] = append(w.stages[stage], column)
		w.stageOf[n] = stage
	}
	w.needs = max(w.needs, stage+1)
	return n.Words[0]
}

func (w *ruleWriter) list(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = w.String(word)
	}
	return strings.Join(quoted, ", ")
}

// in tests a lookup's own text, and so leaves out the entries that cannot pass.
func (w *ruleWriter) in(text *rule.Node, words []string) string {
	if text.Op == rule.OpLookup {
		var listed []string
		for _, entry := range text.Args[1:] {
			if slices.Contains(words, entry.Words[0]) {
				listed = append(listed, entry.Words[1:]...)
			}
		}
		text = text.Args[0]
		words = listed
	}
	return "(" + w.write(text) + " in (" + w.list(words) + "))"
}

func (w *ruleWriter) lookup(n *rule.Node) string {
	choice := []string{"case", w.write(n.Args[0])}
	for _, entry := range n.Args[1:] {
		for _, word := range entry.Words[1:] {
			choice = append(choice, "when", w.String(word), "then", w.String(entry.Words[0]))
		}
	}
	return strings.Join(choice, " ") + " end"
}

func (w *ruleWriter) overList(n *rule.Node) string {
	list := w.write(n.Args[0])
	variable := n.Args[1]
	w.nesting++
	item := "item_" + strconv.Itoa(w.nesting)
	w.variables[variable] = item
	if variable.Type == rule.TypeText {
		w.variables[variable] = cast(w.Dialect, item, dialects.Text)
	}
	value := w.write(n.Args[2])
	w.nesting--
	switch {
	case n.Op == rule.OpJoin:
		return w.JoinEach(list, item, value, n.Words[0])
	case n.Type == rule.TypeText:
		return w.Last(list, item, value, dialects.Text)
	}
	return w.Last(list, item, value, dialects.JSON)
}
