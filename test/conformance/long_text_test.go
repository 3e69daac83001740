package conformance

import (
	"strconv"
	"strings"
	"testing"
)

func TestWordsAreCountedAlikeInLongText(t *testing.T) {
	eachFixture(t, func(_ *testing.T, f *fixture) {
		var want []string
		for i, piece := range []string{" ", "w", "w ", " w", "\t\n\v\f\r a  é\u00a0b\n", "🙂"} {
			text := strings.Repeat(piece, 5000)
			words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) })
			f.insert(reply(strconv.Itoa(i), "10:10", text))
			want = append(want, strconv.Itoa(i)+"|"+strconv.Itoa(len(words)))
		}
		f.runAt(f.monitor("m", wordsCheck), "12:00")
		f.expect("select trace_id, value from @.scores", want...)
	})
}
