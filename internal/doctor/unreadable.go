package doctor

import "context"

// unreadableValues warns of each mapping that some of the surveyed rows do not fit.
func (a *Agent) unreadableValues(ctx context.Context) []Finding {
	details, err := a.source.Unreadable(ctx, a.source.Conn, a.Range())
	if err != nil {
		return []Finding{outcome("agent", a.Name, "", err)}
	}
	for _, fault := range a.source.Faults() {
		details = append(details, fault.String())
	}
	var findings []Finding
	for _, detail := range details {
		findings = append(findings, Finding{
			Kind: "agent", Subject: a.Name, Status: StatusWarning, Detail: detail,
			Advice: "mend those rows, or have the mapping convert them or give NULL for them",
		})
	}
	return findings
}
