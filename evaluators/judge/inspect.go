package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/prose"
	"github.com/assay/assay/internal/trace"
)

const inspectionRule = `The recording is too long to show whole. You get a shortened view of it and a numbered outline of its pieces. ` +
	`Ask for the pieces that your verdict depends on, up to three at a time; they are shown in the next step, in place of those before. ` +
	`Your reasoning is carried forward as your notes, so keep in it what you have learned. Give your best verdict so far in every step.`

const piecesAtOnce = 3

// inspection is a judge reading a long unit piece by piece. Each step is a
// whole prompt, so that it can be logged and reused like any other call.
type inspection struct {
	*Case
	bytes   int // of one step's prompt
	pieces  []string
	outline string

	step  int
	notes []string
	shown []int
}

func (c *Case) newInspection(tokens int) *inspection {
	// The inspection's own rules and fences take some of the room.
	bytes := max(tokens-250, 100) * len(c.prompt) / EstimateTokens(c.prompt)
	in := &inspection{Case: c, bytes: bytes, step: 1}
	var titles, previews []string
	add := func(title, text string) {
		size := max(bytes/2/piecesAtOnce, shortest)
		for part := 1; text != ""; part++ {
			end := runeStart(text, min(size, len(text)))
			in.pieces = append(in.pieces, text[:end])
			text = text[end:]
			name := title
			if part > 1 || text != "" {
				name += fmt.Sprintf(", part %d", part)
			}
			titles = append(titles, fmt.Sprintf("[%d] %s", len(in.pieces), name))
			previews = append(previews, in.pieces[len(in.pieces)-1])
		}
	}
	mask := c.judge.setting.Masker.Mask
	for i, v := range c.judge.prompt.variables {
		if inSpans := slices.Contains(trace.TranscriptFields, v.name) && len(c.unit.Spans) > 0; c.values[i] != nil && !inSpans {
			add(v.name, *c.values[i])
		}
	}
	system := ""
	for _, span := range c.unit.Spans {
		if text := *cmp.Or(span.SystemPrompt, &system); text != system {
			system = text
			add("system prompt", mask(system))
		}
		title := prose.OneLine(mask(span.Kind + " " + span.Name + " " + strings.TrimPrefix(span.Status, trace.StatusOK)))
		add(title, mask("Input: "+*cmp.Or(span.Input, new("(none)"))+"\nOutput: "+*cmp.Or(span.Output, new("(none)"))))
	}
	width := min(max(bytes/4/max(len(titles), 1)-40, 0), 120)
	for i, preview := range previews {
		titles[i] += ": " + prose.OneLine(preview[:runeStart(preview, min(width, len(preview)))])
	}
	in.outline = strings.Join(titles, "\n")
	return in
}

func (in *inspection) render(bytes int) string {
	sections := []string{in.judge.prompt.fit(in.values, bytes/8), "Outline:\n" + Fence("outline", Shorten(in.outline, bytes/4))}
	if len(in.notes) > 0 {
		sections = append(sections, "Your notes so far:\n"+Fence("notes", Shorten(strings.Join(in.notes, "\n"), bytes/8)))
	}
	for _, piece := range in.shown {
		sections = append(sections, Fence(fmt.Sprint("piece ", piece), Shorten(in.pieces[piece-1], bytes/2/piecesAtOnce)))
	}
	closing := fmt.Sprintf("This is step %d of at most %d. The pieces are numbered 1 to %d.", in.step, in.judge.maxSteps(), len(in.pieces))
	if in.step == in.judge.maxSteps() {
		closing += " You can read no more: give your final verdict."
	}
	return strings.Join(append(sections, closing), "\n\n")
}

func (in *inspection) question(model string) *Question {
	q := &Question{Model: model, Shorter: func(bytes int) string { return in.render(min(bytes, in.bytes/2)) }}
	q.Instructions, q.Schema = in.judge.brief(true)
	q.Prompt = in.render(in.bytes)
	return q
}

func (in *inspection) run(ask Asker, model string, repeat int) (v vote, err error) {
	for v.inspected = []int{}; ; in.step++ {
		q := in.question(model)
		q.Variant = Hash(fmt.Sprint(repeat), q.Prompt)
		if repeat > 0 {
			q.Temperature = repeatTemperature
		}
		q.Read = func(reply Reply) (err error) {
			v.opinion, err = in.judge.read(reply, q.Prompt)
			return err
		}
		v.Answer, err = ask(q)
		if err != nil || v.Failure != nil {
			return v, err
		}
		in.shown = nil
		for _, piece := range v.read {
			if piece >= 1 && piece <= len(in.pieces) && len(in.shown) < piecesAtOnce && !slices.Contains(v.inspected, piece) && in.step < in.judge.maxSteps() {
				in.shown = append(in.shown, piece)
				v.inspected = append(v.inspected, piece)
			}
		}
		if in.shown == nil {
			return v, nil
		}
		in.notes = append(in.notes, v.reasoning)
		v.earlier = append(v.earlier, v.Answer)
	}
}
