package demo

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/trace"
)

const (
	// History is how far back the traffic goes.
	History = 15 * 24 * time.Hour
	// regression is how long ago a new prompt was rolled out to most of one region.
	regression = 8 * time.Hour
)

// Traffic makes up the spans of a support agent, up to the start of the current hour.
func Traffic(now time.Time) iter.Seq2[*trace.Span, error] {
	return func(yield func(*trace.Span, error) bool) {
		end := now.UTC().Truncate(time.Hour)
		for hour := end.Add(-History); hour.Before(end); hour = hour.Add(time.Hour) {
			random := rand.New(rand.NewPCG(uint64(end.Sub(hour)), 1))
			busy := 1 + 0.4*math.Sin(float64(hour.Hour()-9)/24*2*math.Pi)
			for range int(busy*48) + random.IntN(8) {
				c := newConversation(random, hour, end.Sub(hour) <= regression)
				for i := range c.spans {
					if !yield(&c.spans[i], nil) {
						return
					}
				}
			}
		}
	}
}

type conversation struct {
	random        *rand.Rand
	id, model     string
	attributes    string
	fill          *strings.Replacer
	clock         time.Time
	traceID, root string
	spans         []trace.Span
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func newConversation(random *rand.Rand, hour time.Time, rolledOut bool) *conversation {
	about := pick(random, topics...)
	region := pick(random, "us", "us", "eu", "eu", "apac")
	prompt := "v12"
	brushOffRate := 0.04
	if rolledOut && region == "eu" && random.Float64() < 0.8 {
		prompt = "v13"
		brushOffRate = 0.75
	}
	c := &conversation{
		random: random, id: fmt.Sprintf("chat-%08x", random.Uint32()), model: pick(random, "large-2", "large-2", "small-3"),
		attributes: fmt.Sprintf(`{"region": %q, "topic": %q, "prompt_version": %q, "channel": %q}`, region, about.name, prompt, pick(random, "web", "app", "email")),
		fill:       strings.NewReplacer("#", strconv.Itoa(10000+random.IntN(90000)), "@", pick(random, products...)),
		clock:      hour.Add(time.Duration(random.IntN(55*60)) * time.Second),
	}
	last := about.first
	if random.Float64() < 0.4 {
		c.turn(last, last.good, true)
		last = about.second
	}
	switch chance := random.Float64(); {
	case chance < brushOffRate:
		c.turn(last, pick(random, brushOffs...), false)
	case chance < brushOffRate+0.08:
		c.turn(last, last.partial, false)
	default:
		c.turn(last, last.good, true)
	}
	return c
}

// turn adds one trace: the agent's span, around its model and tool calls.
func (c *conversation) turn(e exchange, answer string, usesTool bool) {
	c.traceID = fmt.Sprintf("%016x", c.random.Uint64())
	c.root = ""
	root := len(c.spans)
	c.add(trace.KindAgent, "support-agent", e.ask, &answer, 0)
	c.root = c.spans[root].SpanID
	if usesTool {
		c.add(trace.KindLLM, "chat", e.ask, nil, 700)
		c.add(trace.KindTool, e.tool, e.arguments, &e.result, 150)
	}
	c.add(trace.KindLLM, "chat", e.ask, &answer, 1400)
	c.spans[root].EndTime = c.clock
	c.clock = c.clock.Add(time.Duration(20+c.random.IntN(60)) * time.Second)
}

func (c *conversation) add(kind, name, input string, output *string, typicalMillis float64) {
	span := trace.Span{
		TraceID: c.traceID, SpanID: fmt.Sprintf("%08x", c.random.Uint32()), ParentSpanID: c.root, ConversationID: c.id,
		Agent: "support", Name: name, Kind: kind, Status: trace.StatusOK, StartTime: c.clock,
		Input: new(c.fill.Replace(input)), Attributes: c.attributes,
	}
	if output != nil {
		span.Output = new(c.fill.Replace(*output))
	}
	if kind == trace.KindLLM {
		span.Model = c.model
		span.SystemPrompt = new(systemPrompt)
		span.PromptTokens = new(300 + c.random.Int64N(200))
		span.CompletionTokens = new(20 + c.random.Int64N(30))
	}
	c.clock = c.clock.Add(time.Duration(typicalMillis*math.Exp(0.4*c.random.NormFloat64())) * time.Millisecond)
	span.EndTime = c.clock
	c.spans = append(c.spans, span)
}
