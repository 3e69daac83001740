package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testutil/testenv"
)

func TestTrialsOfOneAgentPassEachOthersGates(t *testing.T) {
	testenv.SkipIfShort(t, "runs the program on a lot of data")
	t.Parallel()
	r := &reader{T: t, dir: t.TempDir()}
	r.write("monitors/airline.toml", "agent = 'a'\n[[check]]\nname = 'reward'\ntype = 'sql'\nsql = 'cast({{attributes.reward}} as double)'\nmin = 1\n")
	var trials, spoiled [4]strings.Builder
	var successes [4]int
	for _, run := range testenv.PublicJSON[[]struct {
		Task   int `json:"task_id"`
		Trial  int
		Reward float64
		Info   struct{ Task struct{ Instruction string } }
	}](t, "conversations/tau-bench-gpt-4o-airline.json.gz") {
		write := func(file io.Writer, reward float64) {
			input, _ := json.Marshal(run.Info.Task.Instruction)
			fmt.Fprintf(file, `{"id": %d, "input": %s, "output": "", "reward": %v}`+"\n", run.Task, input, reward)
		}
		successes[run.Trial] += int(run.Reward)
		write(&trials[run.Trial], run.Reward)
		write(&spoiled[run.Trial], run.Reward*float64(successes[run.Trial]%2))
	}
	gate := func(cases fmt.Stringer, flag string, trial, status int) {
		r.write("cases.jsonl", cases.String())
		r.run(fmt.Sprintf("assay gate airline --cases cases.jsonl %s trial%d.json", flag, trial), status)
	}
	for trial := range trials {
		gate(&trials[trial], "--save", trial, 0)
		for other := range trials {
			if other != trial {
				gate(&trials[other], "--baseline", trial, 0)
			}
		}
		gate(&spoiled[trial], "--baseline", trial, exitFlagged)
	}
}
