package judge

import (
	"slices"
	"strings"
)

// findAfterFlag finds a secret among a command's arguments, given a word that starts with a dash and a space after it.
func (s *credentialSearch) findAfterFlag(start, end int) {
	flag := s.text[start:end]
	kind := kindOfName(flag)
	if flag == "--pass" {
		kind = passwordName
	}
	if kind != ordinaryName {
		s.findValue(end+1, kind, afterFlag)
	}
}

// shortFlag is a flag whose meaning depends on its program, as -p is a password to mysql and a port to ssh.
type shortFlag struct {
	flag     string
	programs []string
	kind     nameKind
	// withUser is true if the value is user:password, and attached if a space after the flag means that there is no value.
	withUser, attached bool
}

var shortFlags = []shortFlag{
	{flag: "-u", programs: []string{"curl"}, kind: passwordName, withUser: true},
	{flag: "--user", programs: []string{"curl"}, kind: passwordName, withUser: true},
	{flag: "--proxy-user", programs: []string{"curl"}, kind: passwordName, withUser: true},
	{flag: "-b", programs: []string{"curl"}, kind: cookieName},
	{flag: "-p", programs: []string{"mysql", "mariadb"}, kind: passwordName, attached: true},
	{flag: "-p", programs: []string{"sshpass", "docker login", "az login", "mongo"}, kind: passwordName},
	{flag: "-P", programs: []string{"sqlcmd"}, kind: passwordName},
	{flag: "-a", programs: []string{"redis-cli"}, kind: passwordName},
}

// findInShortFlag finds a secret in or after a word that starts with a dash.
func (s *credentialSearch) findInShortFlag(start int) {
	for _, known := range shortFlags {
		rest, found := strings.CutPrefix(s.ahead(start), known.flag)
		if !found || strings.HasPrefix(rest, "-") || known.attached && strings.HasPrefix(rest, " ") {
			continue
		}
		command := commandBefore(s.text[:start])
		if !slices.ContainsFunc(known.programs, func(program string) bool { return strings.Contains(command, program) }) {
			continue
		}
		from := start + len(known.flag) + len(rest) - len(strings.TrimLeft(rest, " ="))
		value := s.readValue(from, known.kind, " \t\r\n\"'\\")
		if known.withUser {
			user, password, _ := strings.Cut(value.text, ":")
			value.text = password
			value.from += len(user) + 1
		}
		if value.text != "" && !value.isPlaceholder() && value.isSecret(known.kind, afterEquals) {
			s.add(value.from, value.from+len(value.text))
		}
		return
	}
}

// commandBefore returns the command that the text ends in, which may go on over several lines.
func commandBefore(text string) string {
	text = text[max(0, len(text)-1024):]
	text = strings.ReplaceAll(text, "\\\n", " ")
	for _, end := range []string{"\n", " | ", " && "} {
		if i := strings.LastIndex(text, end); i >= 0 {
			text = text[i:]
		}
	}
	return text
}
