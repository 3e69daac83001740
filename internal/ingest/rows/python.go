package rows

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/trace/rawjson"
)

var pythonToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\b(?:True|False|None|nan)\b|-?\binf\b|[()]`)
})

var pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null", "inf": "null", "-inf": "null", "(": "[", ")": "]"}

// pythonToJSON respells a dict or list as pandas writes it into a cell.
func pythonToJSON(text string) string {
	return pythonToken().ReplaceAllStringFunc(text, func(token string) string {
		if word, found := pythonWords[token]; found {
			return word
		}
		var content strings.Builder
		for rest := token[1 : len(token)-1]; rest != ""; {
			r, _, tail, err := strconv.UnquoteChar(rest, token[0])
			if err != nil {
				return "?" // which is not JSON
			}
			content.WriteRune(r)
			rest = tail
		}
		return string(rawjson.Quote(content.String()))
	})
}
