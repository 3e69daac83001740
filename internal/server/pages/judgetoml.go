package pages

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/assay/assay/monitors"
)

// judgeTOML writes a monitor's [[judge]] table with an edited prompt and rubric. Its other keys stay as they are.
func judgeTOML(m *monitors.Monitor, edited monitors.Judge, withRubric bool) (string, error) {
	var file struct {
		Judge []map[string]any `toml:"judge"`
	}
	if _, err := toml.Decode(m.Definition, &file); err != nil {
		return "", err
	}
	table := file.Judge[slices.IndexFunc(m.Judges, func(j monitors.Judge) bool { return j.Name == edited.Name })]
	delete(table, "transcript_prompt") // it would take the edited prompt's place
	table["prompt"] = monitors.LongText(edited.Prompt)
	if guidance, plain := edited.Rubric[""]; withRubric && plain && len(edited.Rubric) == 1 {
		table["rubric"] = monitors.LongText(guidance)
	} else if withRubric {
		table["rubric"] = edited.Rubric
	}
	file.Judge = []map[string]any{table}
	var text strings.Builder
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	err := encoder.Encode(file)
	return strings.TrimSpace(text.String()) + "\n", err
}
