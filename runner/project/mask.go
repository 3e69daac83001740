package project

import "regexp"

// cutValue matches a value that DuckDB cut to about 50 bytes for an error about JSON.
// The cut may fall inside a key or an address, and what is left would not be recognised.
var cutValue = regexp.MustCompile(`((?:Conversion|Invalid Input) Error: [^\n]*?(?:Input: "|to \w+: |but got \w+: |Object ))(?s:.{11,50})\.\.\.`)

// Mask hides the settings' secrets, credentials, and all that assay.toml or any monitor redacts.
// It is for errors, logs and messages, which may quote the text of any monitor.
// Mask before shortening, which could cut a secret in two.
func (p *Project) Mask(text string) string {
	text = cutValue.ReplaceAllString(text, "${1}[masked]...")
	return p.masker.Mask(p.Settings.Scrub(text))
}
