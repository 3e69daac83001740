package pages

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/monitors"
)

func TestAnyPromptSurvivesTheTOML(t *testing.T) {
	t.Parallel()
	var problems monitors.Problems
	m := monitors.Parse("monitors/support.toml", []byte("agent = 'a'\n[[judge]]\nname = 'completion'\ntemplate = 'task_completion'"), &problems)
	rapid.Check(t, func(t *rapid.T) {
		prompt := "p" + rapid.StringOf(rapid.RuneFrom([]rune("'\"\\\n\r\t\x00\x7f é#"))).Draw(t, "prompt")
		text, err := judgeTOML(m, monitors.Judge{Name: "completion", Prompt: prompt}, false)
		var problems monitors.Problems
		again := monitors.Parse("m.toml", []byte("agent = 'a'\n"+text), &problems)
		if err != nil || problems != nil || again.Judges[0].Prompt != prompt || again.Judges[0].Template != "task_completion" {
			t.Fatalf("%v %v in:\n%s", err, problems, text)
		}
	})
}
