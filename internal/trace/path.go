package trace

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Path leads into JSON, as messages[-1].content does.
type Path []Step

// Step is a key or an index.
type Step struct {
	// Key is empty for an index.
	Key string
	// Index counts from 0, or back from -1, which is an array's last element.
	Index int
}

// nextStep has a group for each way to write a step: .key, [0], ['key'] and ["key"].
var nextStep = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(?:(-?\d{1,9})|'([^']+)'|"([^"]+)")\])`)
})

// ParsePath reads keys between dots, and indexes or quoted keys in brackets. Digits
// after a dot stay a key, since they may be part of a flat one such as gen_ai.prompt.0.role.
func ParsePath(text string) (Path, error) {
	var path Path
	for rest := "." + text; rest != ""; {
		match := nextStep().FindStringSubmatch(rest)
		if match == nil {
			return nil, errors.New("write keys between dots and whole numbers in brackets, as in messages[-1].content")
		}
		rest = rest[len(match[0]):]
		plain := match[1]
		if plain == "*" || plain == "$" {
			return nil, fmt.Errorf("%s has no meaning here; name each key and index, as in messages[-1].content", plain)
		}
		path = append(path, stepOf(plain, match[2], match[3]+match[4]))
	}
	return path, nil
}

// stepOf takes the one of its arguments that is not empty.
func stepOf(plain, bracketed, quoted string) Step {
	index, err := strconv.Atoi(plain + bracketed)
	if err == nil && (bracketed != "" || index < 0) {
		return Step{Index: index}
	}
	return Step{Key: plain + quoted}
}

// Dotted writes the path with dots alone, as in messages.-1.content.
func (p Path) Dotted() string {
	parts := make([]string, len(p))
	for i, step := range p {
		parts[i] = step.Key
		if step.Key == "" {
			parts[i] = strconv.Itoa(step.Index)
		}
	}
	return strings.Join(parts, ".")
}

// KeyPaths lists where a dotted key may be: under one key, under objects and
// then a dotted key, or under a dotted key and then objects.
func KeyPaths(key string) [][]string {
	parts := strings.Split(key, ".")
	var paths [][]string
	for i := range parts {
		paths = append(paths, append(slices.Clone(parts[:i]), strings.Join(parts[i:], ".")))
	}
	for i := 2; i < len(parts); i++ {
		paths = append(paths, append([]string{strings.Join(parts[:i], ".")}, parts[i:]...))
	}
	return paths
}
