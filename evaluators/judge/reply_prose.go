package judge

import (
	"regexp"
	"slices"
	"strings"
)

// decoration is what models put around a bare answer.
const decoration = " \t\r\n*_`\"'.[]()"

const (
	// scorePattern captures a number, and what it is out of.
	scorePattern = `(-?\d+(?:[.,]\d+)?)(?:\s*(?:/|out of)\s*(\d+(?:\.\d+)?))?`
	// afterScore shows that a number is not the start of a range, a list or a count.
	afterScore   = `[*\]]*(?:\.?[ \t]*(?:\r?\n|$)|[.,;]\s+\D|\s+[-–—]\s+\D|\s+\(\D|\s+(?:on|for|because|since|as|in)\b)`
	scoreHeading = `[*# ]*(?:final |overall )?(?:score|rating|verdict)\**\s*[:=][\s*\[]*`
	firstPerson  = `I(?: would|'d)? (?:rated?|give|gave|scored?) (?:it|(?:this|the)(?: \pL+)?) (?:as )?(?:an? )?(?:score of |rating of )?\**`
)

var (
	openingNumber    = regexp.MustCompile(`^(?:\**|\[\[)` + scorePattern + `[*\]]*(?:\.?[ \t]*(?:\r?\n|$)|\s+[-–—]\s+\D| \p{Lu}\pL+\r?\n)`)
	openingStatement = regexp.MustCompile(`(?i)^(?:` + scoreHeading + `|` + firstPerson + `)` + scorePattern + afterScore)
	scoreLine        = regexp.MustCompile(`(?i)^` + scoreHeading + scorePattern + `[*\].]*$`)
	labelLine        = regexp.MustCompile(`(?i)^[*# ]*(?:label|verdict)\**\s*:(.*)$`)

	scoreMention = regexp.MustCompile(`(?i)(?:(?:score|rating|verdict)(?: is| of)?[^\w-]*|\b` + firstPerson + `|\[\[)` + scorePattern)
	shareMention = regexp.MustCompile(`(\d+(?:\.\d+)?)(?:/| out of )(\d+)`)
	labelMention = regexp.MustCompile(`(?i)(?:label|verdict)(?: is)?[^\pL\d]+([^\n"'\\,.}*<]+)`)

	// nearlyJSON is the object that was asked for, with wrong quotes or escapes, or a last comma.
	nearlyJSON = regexp.MustCompile(`(?s)^\{\s*["']?reasoning["']?\s*:\s*["'](.*)["']\s*,\s*["']?(\w+)["']?\s*:\s*["']?([^"'{},\n]+)["']?\s*,?\s*\}$`)
)

// readProse reads a reply that is not one JSON object. Such a reply may quote
// the unit anywhere, so its verdict must stand first or last, be the only one
// that it mentions, and not be one that the unit's own text gives.
func (j *Judge) readProse(text, prompt string) (opinion, error) {
	o, rest, err := j.placedVerdict(text)
	if err != nil || rest == "" {
		return o, err
	}
	for _, other := range j.mentionedVerdicts(rest) {
		if !other.agrees(o) {
			return opinion{}, errTwoMinds
		}
	}
	for _, recorded := range Unfence(prompt) {
		if slices.ContainsFunc(j.mentionedVerdicts(recorded), o.agrees) {
			return opinion{}, errQuoted
		}
		// A line from the middle of the unit reads as a verdict once it opens the reply.
		firstLine, _, _ := strings.Cut(text, "\n")
		_, stated := j.statedVerdict(firstLine)
		if stated && slices.Contains(strings.Split(recorded, "\n"), firstLine) {
			return opinion{}, errQuoted
		}
	}
	return o, nil
}

// placedVerdict reads the verdict that opens or closes a text. rest is what may
// hold another, and is empty if the text is the verdict alone.
func (j *Judge) placedVerdict(text string) (o opinion, rest string, err error) {
	object, rest, found := cutObject(text)
	if found {
		o, err = j.readObject(object)
		if err == nil && o.reasoning == "" { // it is not the object that was asked for
			err = ErrNoVerdict
		}
		return o, rest, err
	}
	match := nearlyJSON.FindStringSubmatch(text)
	if match != nil && j.isVerdictKey(match[2]) {
		o, err = j.opinionOf(match[3])
		o.reasoning = match[1]
		return o, text, err
	}
	said, found := j.statedVerdict(text)
	if !found || strings.Contains(text, "{") { // a statement beside a brace may be inside broken JSON
		return opinion{}, "", ErrNoVerdict
	}
	o, err = j.opinionOf(said)
	o.reasoning = text
	if scoreLine.MatchString(text) || labelLine.MatchString(text) || strings.Trim(text, decoration) == said {
		return o, "", err
	}
	return o, text, err
}

// statedVerdict finds the verdict that opens plain text, or else is its last line.
func (j *Judge) statedVerdict(text string) (said string, found bool) {
	if j.scale.Labels != nil {
		return j.statedLabel(text)
	}
	for _, match := range [][]string{
		openingNumber.FindStringSubmatch(text),
		openingStatement.FindStringSubmatch(text),
		scoreLine.FindStringSubmatch(closingLine(text)),
	} {
		if match != nil {
			return saidIn(match), true
		}
	}
	return "", false
}

func (j *Judge) statedLabel(text string) (said string, found bool) {
	first, _, _ := strings.Cut(text, "\n")
	said = strings.Trim(first, decoration)
	if _, isLabel := j.scale.Label(said); isLabel {
		return said, true
	}
	for _, line := range []string{first, closingLine(text)} {
		if match := labelLine.FindStringSubmatch(line); match != nil {
			return strings.Trim(match[1], decoration), true
		}
	}
	return "", false
}

// closingLine is a text's last line, unless a colon introduces that as a quotation.
func closingLine(text string) string {
	start := strings.LastIndexByte(text, '\n') + 1
	if strings.HasSuffix(strings.TrimSpace(text[:start]), ":") {
		return ""
	}
	return text[start:]
}

// mentionedVerdicts lists all that looks like a verdict on the judge's scale, anywhere in a text.
func (j *Judge) mentionedVerdicts(text string) []opinion {
	patterns := []*regexp.Regexp{scoreMention, shareMention}
	if j.scale.Labels != nil {
		patterns = []*regexp.Regexp{labelMention}
	}
	var mentions []string
	if said, found := j.statedVerdict(strings.TrimSpace(text)); found {
		mentions = append(mentions, said)
	}
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			mentions = append(mentions, saidIn(match))
		}
	}
	var verdicts []opinion
	for _, said := range mentions {
		if o, err := j.opinionOf(said); err == nil {
			verdicts = append(verdicts, o)
		}
	}
	return verdicts
}

// saidIn writes what a pattern captured as opinionOf reads it: a label, "4" or "4/5".
func saidIn(match []string) string {
	return strings.TrimSuffix(strings.Join(match[1:], "/"), "/")
}
