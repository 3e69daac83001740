package monitors

import (
	"regexp"
	"sync"
)

// deepestTOML bounds the nesting of tables and lists, since the library's time and memory grow with its square.
const deepestTOML = 100

var stringsAndComments = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)#[^\n]*|"""(?:[^\\]|\\.)*?(?:"{3,5}|$)|'''.*?(?:'{3,5}|$)|"(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?`)
})

// depthOf is how far the keys and brackets of a line of TOML nest, at most.
func depthOf(text []byte) (deepest int) {
	opened := []int{0}
	depth := 0
	for _, c := range stringsAndComments().ReplaceAll(text, nil) {
		switch c {
		case '.':
			depth++
		case '[', '{':
			depth++
			opened = append(opened, depth)
		case ']', '}':
			opened = opened[:max(1, len(opened)-1)]
		case ',', '\n':
			depth = opened[len(opened)-1]
		}
		deepest = max(deepest, depth)
	}
	return deepest
}
