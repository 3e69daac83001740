package judge

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/monitors"
)

// Masker hides credentials, and whatever else a project asks to redact. A nil one hides credentials alone.
type Masker struct{ redact monitors.Redact }

// NewMasker hides all that any of the settings names.
func NewMasker(settings ...monitors.Redact) *Masker {
	m := &Masker{}
	for _, redact := range settings {
		m.Add(redact)
	}
	return m
}

// Add has the masker hide what one more setting names. It must not be called once the masker is in use.
func (m *Masker) Add(redact monitors.Redact) {
	m.redact.Kinds = append(m.redact.Kinds, redact.Kinds...)
	for _, pattern := range redact.Patterns {
		same := func(known *regexp.Regexp) bool { return known.String() == pattern.String() }
		if !slices.ContainsFunc(m.redact.Patterns, same) {
			m.redact.Patterns = append(m.redact.Patterns, pattern)
		}
	}
}

// Mask replaces what is private in text. Mask before shortening, which could cut a secret in two.
func (m *Masker) Mask(text string) string {
	return replace(text, append(findCredentials(text), m.findRedacted(text)...))
}

// MaskValue is Mask for the value of a named field, since a name such as api_key is all that marks some credentials.
func (m *Masker) MaskValue(name, value string) string {
	found := findCredentials(value)
	if kind := kindOfName(name); kind != ordinaryName {
		named := credentialSearch{text: value}
		named.findValue(0, kind, afterEquals)
		if kind == passwordName && len(named.found) > 0 {
			return maskedCredential // all of it, though it may have spaces
		}
		found = append(found, named.found...)
	}
	return replace(value, append(found, m.findRedacted(value)...))
}

func (m *Masker) findRedacted(text string) []stretch {
	if m == nil {
		return nil
	}
	var found []stretch
	if slices.Contains(m.redact.Kinds, "email") {
		found = append(found, findEmails(text, "@")...)
		found = append(found, findEmails(text, "%40")...)
	}
	if cards, phones := slices.Contains(m.redact.Kinds, "card"), slices.Contains(m.redact.Kinds, "phone"); cards || phones {
		found = append(found, findNumbers(text, cards, phones)...)
	}
	for _, pattern := range m.redact.Patterns {
		for _, match := range pattern.FindAllStringIndex(text, -1) {
			found = append(found, stretch{match[0], match[1], "[masked]"})
		}
	}
	return found
}

func (m *Masker) fingerprint() string {
	if m == nil {
		return Hash()
	}
	parts := slices.Clone(m.redact.Kinds)
	for _, pattern := range m.redact.Patterns {
		parts = append(parts, "/"+pattern.String())
	}
	slices.Sort(parts)
	return Hash(slices.Compact(parts)...)
}

var personal = sync.OnceValue(func() (p struct{ mailbox, domain, card, phone *regexp.Regexp }) {
	p.mailbox = regexp.MustCompile(`(?:\\[nrt])?([\pL\pN_%+-][\pL\pN._%+'-]*)$`)
	p.domain = regexp.MustCompile(`^(?:[\pL\pN-]+\.)+\pL{2,}`)
	// Pages and documents keep a number on one line with spaces that do not break.
	anySpace := strings.NewReplacer("[ ", `[\p{Zs}`)
	p.card = regexp.MustCompile(anySpace.Replace(`^(?:[2-6]\d{12,18}|[2-6]\d{3}(?:[ .-]\d{4}){3}|3\d{3}[ .-]\d{6}[ .-]\d{4,5})\b`))
	p.phone = regexp.MustCompile(anySpace.Replace(`^(?:\+\d(?:[ .()-]{0,2}\d){7,14}|(?:1[ .-]?)?(?:\(\d{3}\)[ ]?|\d{3}[ .-])\d{3}[ .-]\d{4}|[2-9]\d{9}|\(?0[1-9](?:\)?[ -]?\d){8,10}|0[1-9](?:\.\d\d){4})\b`))
	return p
})

// findEmails finds addresses by their at sign, in one of its spellings.
func findEmails(text, sign string) []stretch {
	var found []stretch
	for start := 0; ; {
		next := strings.Index(text[start:], sign)
		if next < 0 {
			return found
		}
		at := start + next
		start = max(start, at-128)
		mailbox := personal().mailbox.FindStringSubmatchIndex(text[start:at])
		after := at + len(sign)
		domain := personal().domain.FindString(text[after:min(at+256, len(text))])
		if mailbox != nil && domain != "" {
			found = append(found, stretch{start + mailbox[2], after + len(domain), "[masked email]"})
		}
		start = after
	}
}

// findNumbers tries the patterns only where a number starts.
func findNumbers(text string, cards, phones bool) []stretch {
	var found []stretch
	for i := 0; i < len(text); i++ {
		if c := text[i]; !isDigit(c) && c != '+' && c != '(' || continuesWord(text[:i]) {
			continue
		}
		ahead := text[i:min(i+64, len(text))]
		if card := personal().card.FindString(ahead); cards && card != "" && passesLuhn(card) {
			found = append(found, stretch{i, i + len(card), "[masked card]"})
		} else if phone := personal().phone.FindString(ahead); phones && phone != "" && !isDated(ahead) {
			found = append(found, stretch{i, i + len(phone), "[masked phone]"})
		}
	}
	return found
}

// continuesWord tells whether a digit after the text would be in the middle of a word, a time or a decimal.
func continuesWord(text string) bool {
	last := byte(' ')
	before := byte(' ')
	if n := len(text); n > 1 {
		last = text[n-1]
		before = text[n-2]
	} else if n == 1 {
		last = text[0]
	}
	if strings.IndexByte(".-:/", last) >= 0 {
		return isDigit(before)
	}
	return keyByte[last] && last != '+' && before != '\\'
}

// isDated tells a date and time, such as 05-12-2024 10:30, from a national phone number.
func isDated(text string) bool {
	return len(text) > 10 && text[2] == '-' && text[5] == '-' && text[10] == ' '
}

func passesLuhn(number string) bool {
	sum := 0
	double := false
	for _, c := range slices.Backward([]byte(number)) {
		if isDigit(c) {
			digit := int(c - '0')
			if double {
				digit = digit*2%10 + digit/5
			}
			sum += digit
			double = !double
		}
	}
	return sum%10 == 0
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
