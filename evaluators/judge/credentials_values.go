package judge

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// valueLink is what joins a name to its value. The weaker it is, the more the value must look like a secret.
type valueLink int

const (
	afterEquals valueLink = iota
	afterColon
	afterFlag
	afterIs
	afterSpace
	// afterCodeSign is after := or ==, where most values with no quotes are other variables.
	afterCodeSign
)

const longestValue = 4096

// ahead is the text that a value which starts at an offset may take up.
func (s *credentialSearch) ahead(from int) string {
	return s.text[from:min(from+longestValue, len(s.text))]
}

// candidate is a value that may be a secret.
type candidate struct {
	text   string
	from   int
	quoted bool
	// last is true if nothing more of a sentence follows it, and below if it is on the line after its name.
	last, below bool
}

// findValue masks the value, or the list of values, that starts at an offset.
func (s *credentialSearch) findValue(from int, kind nameKind, link valueLink) {
	ahead := s.ahead(from)
	rest := strings.TrimLeft(ahead, " \t*")
	next := skipLineBreak(rest)
	below := len(next) < len(rest)
	items, isList := strings.CutPrefix(next, "[")
	items = skipLineBreak(strings.TrimLeft(items, " "))
	if isList && startsQuoted(items) {
		s.findItems(from+len(ahead)-len(items), kind)
		return
	}
	value := s.readValue(from+len(ahead)-len(next), kind, s.stops(from, kind))
	value.below = below
	if value.isSecret(kind, link) {
		s.add(value.from, value.from+len(value.text))
	}
}

// findItems masks quoted values for as long as commas join them.
func (s *credentialSearch) findItems(from int, kind nameKind) {
	for {
		value := s.readValue(from, kind, "")
		end := value.from + len(value.text)
		if value.isSecret(kind, afterEquals) {
			s.add(value.from, end)
		}
		ahead := s.ahead(end)
		rest, more := strings.CutPrefix(strings.TrimLeft(ahead, `\"'`), ",")
		rest = skipLineBreak(strings.TrimLeft(rest, " "))
		if !more || !startsQuoted(rest) {
			s.done = max(s.done, end)
			return
		}
		from = end + len(ahead) - len(rest)
	}
}

// stops are the bytes that end a value with no quotes.
func (s *credentialSearch) stops(from int, kind nameKind) string {
	inURL := strings.ContainsAny(s.text[max(0, from-25):from], "?&")
	if kind == passwordName && !inURL {
		return " \t\r\n\"\\" // it may hold any sign
	}
	return " \t\r\n\"'\\&,;<>)}]`"
}

// skipLineBreak skips one line break, as it is or as JSON writes it, and the indent after it.
func skipLineBreak(text string) string {
	for _, lineBreak := range []string{"\n", "\r\n", `\n`, `\r\n`} {
		if rest, found := strings.CutPrefix(text, lineBreak); found {
			return strings.TrimLeft(rest, " \t")
		}
	}
	return text
}

func startsQuoted(text string) bool {
	text = strings.TrimLeft(text, `\`)
	return text != "" && strings.IndexByte("\"'`", text[0]) >= 0
}

// cookies matches a header's value, in which quotes go only around the value of one cookie.
var cookies = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:=\\*"[^"\s;]*"|[^\r\n"'\\])*`)
})

func (s *credentialSearch) readValue(from int, kind nameKind, stops string) candidate {
	ahead := s.ahead(from)
	rest := strings.TrimLeft(ahead, `\`)
	value := candidate{quoted: startsQuoted(rest)}
	if value.quoted {
		escapes := len(ahead) - len(rest)
		value.text = upToQuote(rest[1:], rest[0], escapes)
		rest = rest[1:]
	}
	scheme := schemeOf(rest)
	rest = rest[len(scheme):]
	switch {
	case value.quoted:
		value.text = strings.TrimPrefix(value.text, scheme)
	case kind == cookieName:
		value.text = cookies().FindString(rest)
	default:
		value.text = upToAny(rest, stops)
	}
	value.text = strings.TrimRight(value.text, `\.,;`)
	value.from = from + len(ahead) - len(rest)
	value.last = endsLine(rest[len(value.text):]) || strings.HasSuffix(value.text, "'")
	return value
}

// upToQuote returns the text before the quote that closes one which had a number of backslashes before it.
// Each time that text is put in a JSON string its backslashes double, and each quote gains one.
func upToQuote(text string, quote byte, escapes int) string {
	text = upToAny(text, "\r\n")
	backslashes := 0
	for i, c := range []byte(text) {
		if c == quote && (backslashes < escapes || backslashes%(2*escapes+2) == escapes) {
			return text[:i]
		}
		backslashes++
		if c != '\\' {
			backslashes = 0
		}
	}
	return text
}

// schemeOf returns the start of a header's value that says how to read the rest, with its space.
func schemeOf(text string) string {
	for _, scheme := range []string{"bearer ", "basic ", "token ", "apikey "} {
		if len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
			return text[:len(scheme)]
		}
	}
	return ""
}

// endsLine tells whether the rest of a text starts with the end of a line or of a string, or with a command's next flag.
func endsLine(rest string) bool {
	rest = strings.TrimLeft(rest, " \t")
	return rest == "" || strings.IndexByte("\r\n\"\\", rest[0]) >= 0 || strings.HasPrefix(rest, "--")
}

// notPasswords are words that forms, schemas and errors put where a password would be.
var notPasswords = []string{
	"null", "none", "true", "false", "undefined", "string", "text", "bytes", "varchar", "optional", "required", "missing", "empty", "blank",
	"invalid", "incorrect", "wrong", "expired", "reset", "changed", "updated", "unchanged", "unknown", "hidden", "redacted", "password",
	"flag", "option", "argument",
}

func (c candidate) isSecret(kind nameKind, link valueLink) bool {
	switch {
	case c.text == "" || strings.HasPrefix(c.text, "[masked") || strings.HasPrefix(c.text, "[secret]"):
		return false
	case slices.Contains([]string{"true", "false"}, strings.TrimSuffix(c.text, "`")):
		return false
	case kind == cookieName:
		name, _, assigned := strings.Cut(c.text, "=")
		return assigned && !strings.Contains(name, " ")
	case link == afterFlag && c.isPlaceholder():
		return false
	case link == afterSpace || c.below || link == afterCodeSign && !c.quoted:
		if !c.standsOut() {
			return false
		}
	}
	if kind == secretName {
		return len(c.text) >= 8 && c.isOdd() && !strings.Contains(c.text, " ")
	}
	// An ordinary word after "password:" is prose, unless it is all that follows.
	return c.quoted || c.isOdd() || link == afterEquals || link != afterIs && c.last && c.isPlainPassword()
}

// isOdd tells a value from an ordinary word.
func (c candidate) isOdd() bool {
	return strings.ContainsAny(c.text, "0123456789!@#$%^=+") || c.text[1:] != strings.ToLower(c.text[1:])
}

func (c candidate) isPlainPassword() bool {
	word := strings.ToLower(strings.TrimSuffix(c.text, "'"))
	return len(word) >= 4 && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" && !slices.Contains(notPasswords, word)
}

// isPlaceholder tells what a manual or a script writes in place of a value, and the next flag.
func (c candidate) isPlaceholder() bool {
	inCapitals := strings.Trim(c.text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	return strings.IndexByte("<[{$-", c.text[0]) >= 0 || inCapitals && kindOfName(c.text) != ordinaryName
}

// standsOut tells whether a value looks like a secret even with nothing but a space or a line break after its name.
func (c candidate) standsOut() bool {
	if strings.Contains(c.text, " ") || c.isPlaceholder() || len(c.text) < 6 {
		return false
	}
	if c.quoted {
		return !slices.Contains(notPasswords, c.text)
	}
	hasLetter := strings.ToLower(c.text) != strings.ToUpper(c.text)
	return hasLetter && hasDigit(c.text) && !strings.ContainsAny(c.text, "(:") && (c.last || !c.below)
}
