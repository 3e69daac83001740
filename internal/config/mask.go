package config

import "regexp"

// A value may be cut inside a key or an address, and what is left of that would not be recognised.
var (
	// cutByDuckDB matches a value that was cut to about 50 bytes for an error about JSON.
	cutByDuckDB = regexp.MustCompile(`((?:Conversion|Invalid Input) Error: [^\n]*?(?:Input: "|to \w+: |but got \w+: |Object ))(?s:.{11,50})\.\.\.`)
	// cutInQuotes matches the last word or number of a cell that an error about a file quotes in part.
	cutInQuotes = regexp.MustCompile(`(?:\d[\d .-]*|[^\s"]+)(…\\?")`)
)

// Mask hides the settings' secrets, credentials, and all that assay.toml or any monitor redacts.
// It is for errors, logs and messages, which may quote the text of any monitor.
// Mask before shortening, which could cut a secret in two.
func (p *Project) Mask(text string) string {
	text = cutByDuckDB.ReplaceAllString(text, "${1}[masked]...")
	text = cutInQuotes.ReplaceAllString(text, "[masked]${1}")
	return p.masker.Mask(p.Settings.Scrub(text))
}
