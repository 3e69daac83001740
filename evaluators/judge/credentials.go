package judge

import (
	"slices"
	"strings"
)

const maskedCredential = "[masked credential]"

// keyByte tells the bytes that make up a word, which may be a key.
var keyByte = func() (is [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./+~") {
		is[c] = true
	}
	return is
}()

// stretch is a part of a text, and what replaces it.
type stretch struct {
	from, to int
	mask     string
}

// MaskCredentials replaces keys, tokens, passwords and private keys in text.
func MaskCredentials(text string) string { return replace(text, findCredentials(text)) }

// credentialSearch holds a text, and the credentials found in it so far.
type credentialSearch struct {
	text  string
	found []stretch
	// done is the end of the last credential. The search goes on from there.
	done int
}

// findCredentials goes through the text a word at a time, and looks closer only at long words and
// at the sign after a word, since a pattern over all the text would cost more than the rest of a call.
func findCredentials(text string) []stretch {
	s := credentialSearch{text: text}
	for start := 0; start < len(text); {
		end := start
		for end < len(text) && keyByte[text[end]] {
			end++
		}
		if end-start >= shortestKey {
			s.findKeys(start, end)
		}
		if text[start] == '-' && end-start > 1 {
			s.findInShortFlag(start)
		}
		if end < len(text) {
			s.findAfterWord(start, end)
		}
		start = max(end+1, s.done)
	}
	return s.found
}

func (s *credentialSearch) add(from, to int) {
	if to > from {
		s.found = append(s.found, stretch{from, to, maskedCredential})
		s.done = max(s.done, to)
	}
}

// findAfterWord looks for a credential that the word, which may be empty, and the sign at its end announce.
func (s *credentialSearch) findAfterWord(start, end int) {
	switch s.text[end] {
	case ':', '=':
		if strings.HasPrefix(s.text[end:], "://") {
			s.findURLPassword(end + len("://"))
		} else {
			s.findAssigned(end)
		}
	case '>':
		s.findInElement(end)
	case ' ':
		switch word := s.text[start:end]; {
		case strings.HasSuffix(word, pemStart):
			s.findPrivateKey(end - len(pemStart))
		case strings.HasPrefix(word, "-"):
			s.findAfterFlag(start, end)
		default:
			s.findInSentence(start, end)
		}
	}
}

func (s *credentialSearch) findURLPassword(start int) {
	rest := upToAny(s.text[start:min(start+512, len(s.text))], " \t\r\n\"'<>")
	authority := upToAny(rest, "/")
	user, password, _ := strings.Cut(authority, ":")
	at := strings.LastIndexByte(authority, '@')
	// What follows the colon is no port, so the slash is part of a password.
	if at < 0 && !isPort(password) && !strings.ContainsAny(user, "[\\") {
		at = strings.IndexByte(rest, '@')
	}
	if at > len(user) {
		s.add(start+len(user)+1, start+at)
	}
}

// isPort also takes what stands for a port in a template, such as ${PORT}.
func isPort(text string) bool {
	digits := upToAny(text, ",;?#)]\\")
	return strings.Trim(digits, "0123456789") == "" || strings.EqualFold(strings.Trim(text, "${}"), "port")
}

const pemStart = "-----BEGIN"

func (s *credentialSearch) findPrivateKey(start int) {
	if !strings.Contains(s.text[start:min(start+48, len(s.text))], "PRIVATE KEY") {
		return
	}
	_, rest, _ := strings.Cut(s.text[start:], "-----END ")
	_, rest, _ = strings.Cut(rest, "-----")
	s.add(start, len(s.text)-len(rest))
}

func endsWith(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// upToAny returns the text before the first of the stops, or all of it.
func upToAny(text, stops string) string {
	if stop := strings.IndexAny(text, stops); stop >= 0 {
		return text[:stop]
	}
	return text
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// replace masks the stretches, which may overlap.
func replace(text string, found []stretch) string {
	if len(found) == 0 {
		return text
	}
	slices.SortStableFunc(found, func(a, b stretch) int { return a.from - b.from })
	var out strings.Builder
	done := 0
	for _, s := range found {
		if s.from >= done {
			out.WriteString(text[done:s.from])
			out.WriteString(s.mask)
		}
		done = max(done, s.to)
	}
	out.WriteString(text[done:])
	return out.String()
}
