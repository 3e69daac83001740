package align

import (
	"errors"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/assay/assay/monitors"
)

var errInlineJudge = errors.New("the judge is not under its own [[judge]] heading, so its file cannot be edited")

// statement is a heading, a key with its value, or a line with neither.
type statement struct {
	text    string
	key     toml.Key // nil for a blank line or a comment
	heading bool
}

// splitStatements lets the TOML library say where each ends: at the first line
// after which it parses alone. So a heading inside a long string is not one.
func splitStatements(file string) []statement {
	var statements []statement
	pending := ""
	for line := range strings.Lines(file) {
		pending += line
		found, err := toml.Decode(pending, &struct{}{})
		if err != nil {
			continue
		}
		s := statement{text: pending, heading: strings.HasPrefix(strings.TrimSpace(pending), "[")}
		if keys := found.Keys(); len(keys) > 0 {
			s.key = keys[0]
		}
		statements = append(statements, s)
		pending = ""
	}
	return statements
}

// replaceJudgeKey returns a monitor's file with one key of its index-th judge
// replaced by the given lines, or with those added. All else stays as it was typed.
func replaceJudgeKey(file string, index int, key, lines string) (string, error) {
	if strings.Contains(file, "\r\n") {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	var (
		kept      []string
		heading   toml.Key
		judge     = -1
		end       = -1
		replacing = -1
	)
	for _, s := range splitStatements(file) {
		if s.heading {
			heading = s.key
			if slices.Equal(heading, toml.Key{"judge"}) {
				judge++
			}
		}
		own := judge == index && s.key != nil && len(heading) > 0 && heading[0] == "judge"
		switch {
		case own && len(heading) > 1 && heading[1] == key:
			continue
		case own && len(heading) == 1 && !s.heading && s.key[0] == key:
			replacing = len(kept)
			continue
		case own && len(heading) == 1:
			end = len(kept) + 1
		}
		kept = append(kept, s.text)
	}
	if end < 0 {
		return "", errInlineJudge
	}
	if replacing >= 0 {
		end = replacing
	}
	if !strings.HasSuffix(kept[end-1], "\n") {
		kept[end-1] += "\n"
	}
	return strings.Join(slices.Insert(kept, end, lines), ""), nil
}

// textKey writes a key whose value is text, line for line where TOML allows that, so that a diff can be read.
func textKey(key, text string) string {
	line, _ := toml.Marshal(map[string]monitors.LongText{key: monitors.LongText(text)}) // text cannot fail
	return string(line)
}
