// Package export sends published scores on to other tools.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/langfuse"
	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/monitors"
)

const (
	scoresAtOnce = 10_000
	// A batch of this many scores, with comments this long, is within Langfuse's 3.5 MB.
	scoresInBatch  = 250
	longestComment = 1500
)

// Scores sends a monitor's new and changed scores to Langfuse, if it asks
// for that, and returns how many were taken. What an outage leaves is sent by
// the next call. A score's id and time never change, so sending it twice leaves one.
func Scores(ctx context.Context, s *store.Store, settings *monitors.Settings, m *monitors.Monitor) (sent int, err error) {
	if !slices.Contains(m.Export, monitors.ExportLangfuse) {
		return 0, nil
	}
	account, err := settings.LangfuseAccount()
	if err != nil {
		return 0, err
	}
	masker := judge.NewMasker(settings.Redact, m.Redact)
	var refusal error
	for {
		scores, err := s.UnexportedScores(ctx, m.Name, scoresAtOnce)
		if err != nil {
			return sent, err
		}
		for i := range scores {
			// A score may be older than what its monitor now redacts.
			scores[i].Reasoning = results.Text(masker.Mask(string(scores[i].Reasoning)))
		}
		var done []store.ExportedScore
		for batch := range slices.Chunk(scores, scoresInBatch) {
			var refused []string
			refused, err = sendScores(ctx, langfuse.Client{Langfuse: account}, m, batch)
			if err != nil {
				err = fmt.Errorf("send scores to Langfuse: %w", err)
				break
			}
			sent += len(batch) - len(refused)
			if refused != nil {
				refusal = fmt.Errorf("some scores were refused by Langfuse, and are not sent again: %s", refused[0])
			}
			for _, score := range batch {
				score.Monitor = m.Name
				score.ExportedAt = time.Now()
				done = append(done, score.ExportedScore)
			}
		}
		err = errors.Join(err, s.NoteExported(context.WithoutCancel(ctx), done))
		if err != nil || len(scores) < scoresAtOnce {
			return sent, errors.Join(err, refusal)
		}
	}
}

type scoreEvent struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Body      scoreBody `json:"body"`
}

type scoreBody struct {
	ID            string            `json:"id"`
	Name          string            `json:"name"`
	TraceID       results.Text      `json:"traceId,omitempty"`
	ObservationID results.Text      `json:"observationId,omitempty"`
	SessionID     string            `json:"sessionId,omitempty"`
	Value         float64           `json:"value"`
	DataType      string            `json:"dataType"`
	Comment       string            `json:"comment,omitempty"`
	Metadata      map[string]string `json:"metadata"`
}

func eventOfScore(m *monitors.Monitor, score store.UnexportedScore) scoreEvent {
	id := func(parts ...string) string {
		return uuid.NewSHA1(uuid.NameSpaceURL, []byte("assay\x00"+strings.Join(parts, "\x00"))).String()
	}
	body := scoreBody{
		ID: id(m.Name, score.Evaluator, score.UnitID), Name: m.Name + "/" + score.Evaluator, Value: score.Value, DataType: "NUMERIC",
		Comment:  strings.ToValidUTF8(string(score.Reasoning[:min(len(score.Reasoning), longestComment)]), ""),
		Metadata: map[string]string{"version": score.Version},
	}
	if score.Label != "" {
		body.Metadata["label"] = string(score.Label)
	}
	switch m.Scope {
	case monitors.ScopeConversation:
		body.SessionID = score.UnitID
	case monitors.ScopeSpan:
		body.TraceID = score.TraceID
		body.ObservationID = score.SpanID
	default:
		body.TraceID = score.TraceID
	}
	// Langfuse drops an event whose id it has seen, and replaces a score whose id, name and date it has.
	return scoreEvent{id(body.ID, score.ScoredAt.String(), fmt.Sprint(score.Value)), "score-create", score.UnitTime, body}
}

// sendScores returns the reasons for which single scores were refused for good.
func sendScores(ctx context.Context, l langfuse.Client, m *monitors.Monitor, scores []store.UnexportedScore) (refused []string, err error) {
	events := make([]scoreEvent, len(scores))
	for i, score := range scores {
		events[i] = eventOfScore(m, score)
	}
	body, err := json.Marshal(map[string][]scoreEvent{"batch": events})
	if err != nil {
		return nil, err
	}
	reply, err := l.Call(ctx, http.MethodPost, "/ingestion", nil, body)
	if err != nil {
		return nil, err
	}
	for failure := range reply.At("errors").Elements() {
		if code, _ := strconv.Atoi(failure.At("status").Text()); code != http.StatusBadRequest {
			return nil, outbound.StatusError{Code: code}
		}
		refused = append(refused, failure.At("message").Text())
	}
	return refused, nil
}
