package project

// Mask hides the settings' secrets, credentials, and all that assay.toml or any monitor redacts.
// It is for errors, logs and messages, which may quote the text of any monitor.
// Mask before shortening, which could cut a secret in two.
func (p *Project) Mask(text string) string {
	return p.masker.Mask(p.Settings.Scrub(text))
}
