package judge

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// nameKind is what a name says of the value that goes with it.
type nameKind int

const (
	ordinaryName nameKind = iota
	// passwordName has a value that a person chose, which may be short or a plain word.
	passwordName
	// secretName has a value that a machine made.
	secretName
	cookieName
)

// nameEndings are in lower case.
var nameEndings = []struct {
	kind    nameKind
	endings []string
}{
	{passwordName, []string{"password", "passwd", "passphrase", "pwd", "passwords", "passcode", "password_confirmation"}},
	{secretName, []string{
		"secret", "token", "apikey", "api_key", "api-key", "api key", "access_key", "accesskey", "secret_key", "secretkey", "private_key",
		"privatekey", "accountkey", "authorization", "credential", "credentials", "sig", "signature", "secrets", "api_keys", "apikeys",
		"access-key", "access key", "secret-key", "secret key", "private-key", "secret_key_base", "jsessionid", "phpsessid",
	}},
	{cookieName, []string{"cookie", "cookies"}},
}

// A name that ends in key or pass is most often of something else, as are sort_key and boarding_pass.
// It counts in upper case, as an environment variable has it, or after a word that says what it opens.
var ambiguousNames = sync.OnceValue(func() (p struct{ password, secret, other *regexp.Regexp }) {
	p.password = regexp.MustCompile(`[A-Z0-9]_(?:PASS|PW)$|` +
		`(?i:(?:db|database|sql|pg|postgres|redis|mongo|smtp|mail|ftp|ssh|ldap|proxy|auth|admin|root|user|login)[_.-]?(?:pass|pw))$`)
	p.secret = regexp.MustCompile(`[A-Z0-9]_(?:KEY|AUTH|PAT)$|` +
		`(?i:(?:openai|anthropic|gemini|azure|aws|stripe|auth|app|admin|client|master|service|license|signing|encryption|subscription|ssh)[_.-]?key)$`)
	p.other = regexp.MustCompile(`(?:PUBLIC|PRIMARY|FOREIGN|PARTITION|SORT|CACHE|OBJECT|S3|IDEMPOTENCY|ISSUE|PROJECT)_KEY$|BOARDING_PASS$`)
	return p
})

// kindOfName goes by the end of the text, since the name is the last thing before its value.
func kindOfName(text string) nameKind {
	if text == "" {
		return ordinaryName
	}
	last := text[len(text)-1] | ('a' - 'A')
	for _, names := range nameEndings {
		for _, ending := range names.endings {
			if ending[len(ending)-1] == last && endsWith(text, ending) {
				return names.kind
			}
		}
	}
	if !slices.ContainsFunc([]string{"key", "pass", "pw", "auth", "pat"}, func(ending string) bool { return endsWith(text, ending) }) {
		return ordinaryName
	}
	name := text[max(0, len(text)-24):]
	switch patterns := ambiguousNames(); {
	case patterns.other.MatchString(name):
		return ordinaryName
	case patterns.password.MatchString(name):
		return passwordName
	case patterns.secret.MatchString(name):
		return secretName
	}
	return ordinaryName
}

// findAssigned finds the value after a sign, as in password=x, "api_key": "x" or 'password' => 'x'.
func (s *credentialSearch) findAssigned(sign int) {
	name := strings.TrimRight(s.text[max(0, sign-128):sign], "\"'\\ \t*]")
	kind := kindOfName(nameOfPair(name))
	if kind == ordinaryName {
		return
	}
	for _, operator := range operators {
		if strings.HasPrefix(s.text[sign:], operator.text) {
			s.findValue(sign+len(operator.text), kind, operator.link)
			return
		}
	}
}

// operators are longest first.
var operators = []struct {
	text string
	link valueLink
}{{"=== ", afterCodeSign}, {"== ", afterCodeSign}, {":=", afterCodeSign}, {"=>", afterEquals}, {"=", afterEquals}, {":", afterColon}}

// nameOfPair returns the text up to the name in {"name": "api_key", "value": …}, as YAML, HTML and OTLP write it too.
func nameOfPair(text string) string {
	const gap = "\"'\\ \t\r\n,{:_"
	for _, key := range []string{"stringValue", "value"} {
		if endsWith(text, key) {
			text = strings.TrimRight(text[:len(text)-len(key)], gap)
			text = strings.TrimRight(strings.TrimSuffix(text, `\n`), gap)
		}
	}
	return text
}

// findInElement finds the text of an element such as <password>x</password>, given the end of its first tag.
func (s *credentialSearch) findInElement(tagEnd int) {
	before := s.text[max(0, tagEnd-256):tagEnd]
	opening := strings.LastIndexAny(before, "<>")
	if opening < 0 || before[opening] != '<' {
		return
	}
	name := upToAny(before[opening+1:], " \t\r\n")
	kind := kindOfName(name)
	if kind == ordinaryName {
		return
	}
	content, _, closed := strings.Cut(s.ahead(tagEnd+1), "</"+name+">")
	text := strings.TrimSpace(content)
	text = strings.TrimSuffix(strings.TrimPrefix(text, "<![CDATA["), "]]>")
	if closed && !strings.Contains(text, "<") && (candidate{text: text, quoted: true}).isSecret(kind, afterEquals) {
		from := tagEnd + 1 + strings.Index(content, text)
		s.add(from, from+len(text))
	}
}

// findInSentence finds the value in "my password is x" and in SQL's "password 'x'" and "identified by 'x'".
func (s *credentialSearch) findInSentence(start, end int) {
	switch word := s.text[start:end]; {
	case len(word) == 2 && endsWith(s.text[:end], "password is"):
		s.findValue(end+1, passwordName, afterIs)
	case len(word) == 2 && endsWith(s.text[:end], " is") && kindOfName(s.text[:start-1]) == secretName:
		s.findValue(end+1, secretName, afterSpace)
	case len(word) == 2 && endsWith(s.text[:end], "identified by") && strings.HasPrefix(s.text[end:], " '"):
		s.findValue(end+1, passwordName, afterSpace)
	case endsWith(word, "password"):
		s.findValue(end+1, passwordName, afterSpace)
	}
}
