package dialects

import (
	"fmt"
	"regexp"
	"testing"
)

// FuzzPattern holds a pattern as it is written for a warehouse to what it matched before.
func FuzzPattern(f *testing.F) {
	for _, pattern := range []string{`(?i)straße|k+?`, `(?m)^a.*$`, `[^\d\x00-\x05]{2,3}\b`, `(a|)*[\pL-]\z`, `(?s)[^\x00-\x{10FFFF}]|.`} {
		f.Add(pattern, "a K\nStraße 12")
	}
	flavor := PatternFlavor{Escape: func(r rune) string { return fmt.Sprintf(`\x{%x}`, r) }, WordBoundary: `\b`, NoWordBoundary: `\B`}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		parsed, err := ParsePattern(pattern)
		if err != nil {
			return
		}
		written := flavor.Write(parsed)
		text = CleanText(text)
		translated, err := regexp.Compile("(?s)" + written)
		if err != nil {
			t.Fatalf("%q became %q: %v", pattern, written, err)
		}
		if want := regexp.MustCompile(pattern).MatchString(text); translated.MatchString(text) != want {
			t.Errorf("%q became %q, which does not give %v for %q", pattern, written, want, text)
		}
	})
}
