package notify

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/monitors"
)

// Notes is the monitor's notes as Markdown, for an alert of a condition. No variable holds trace text.
func (o Origin) Notes(ctx context.Context, condition, evaluator, priority string) string {
	monitor := o.Monitor
	values := map[string]string{
		"monitor": monitor.Name, "description": monitor.Description, "agent": monitor.Agent,
		"alert": condition, "evaluator": evaluator, "priority": priority, "tags": strings.Join(monitor.Tags, ", "),
	}
	keys := map[string]string{"created_by": monitor.CreatedBy, "updated_by": monitor.UpdatedBy, "updated_at": string(monitor.UpdatedAt)}
	var history map[string]string
	notes := monitors.NoteVariable.ReplaceAllStringFunc(monitor.Notes, func(use string) string {
		name := monitors.NoteVariable.FindStringSubmatch(use)[1]
		key, inGit := keys[name]
		if !inGit {
			return values[name]
		}
		if key == "" && history == nil {
			history = gitHistory(ctx, o.Dir, monitor.File)
		}
		return cmp.Or(key, history[name], "unknown")
	})
	return prose.Clip(o.Settings.Scrub(strings.TrimSpace(notes)), notesLength)
}

// gitHistory reads who wrote a file, and when. It is empty where git cannot tell.
func gitHistory(ctx context.Context, dir, file string) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "git", "-C", dir, "--literal-pathspecs",
		"log", "--follow", "--no-show-signature", "--format=%as %aN", "--", file).Output()
	// Whoever commits picks the name, so it must be neither Markdown nor a mention.
	asText := strings.NewReplacer("@", "", `\`, `\\`, "[", `\[`, "]", `\]`, "*", `\*`, "_", `\_`, "`", "\\`", "&", `\&`)
	commits := strings.Split(asText.Replace(strings.TrimSpace(string(output))), "\n")
	updatedAt, updatedBy, _ := strings.Cut(commits[0], " ")
	_, createdBy, _ := strings.Cut(commits[len(commits)-1], " ")
	return map[string]string{"created_by": createdBy, "updated_by": updatedBy, "updated_at": updatedAt}
}
