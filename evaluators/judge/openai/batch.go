package openai

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"time"

	sdk "github.com/openai/openai-go/v3"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace/rawjson"
)

const (
	tagKey = "assay_batch"
	// A batch's files hold trace text, so they are kept no longer than its results are of use.
	keepFiles = 29 * 24 * 60 * 60
)

// Submit uploads the requests as a file, and starts a batch on it.
func (p *Provider) Submit(ctx context.Context, batch judge.Batch, requests map[string]*judge.Request) (string, error) {
	var lines bytes.Buffer
	for id, request := range requests {
		if err := json.NewEncoder(&lines).Encode(struct {
			ID     string `json:"custom_id"`
			Method string `json:"method"`
			URL    string `json:"url"`
			Body   *body  `json:"body"`
		}{id, http.MethodPost, string(sdk.BatchNewParamsEndpointV1ChatCompletions), p.body(request)}); err != nil {
			return "", err
		}
	}
	files := sdk.NewFileService(p.options...)
	batches := sdk.NewBatchService(p.options...)
	file, err := files.New(ctx, sdk.FileNewParams{
		File: sdk.File(&lines, batch.Tag+".jsonl", "application/jsonl"), Purpose: sdk.FilePurposeBatch,
		ExpiresAfter: sdk.FileNewParamsExpiresAfter{Seconds: keepFiles},
	})
	if err != nil { // whatever became of the file, no batch was started
		return "", &judge.Failure{Fault: judge.Fatal, Message: p.failure(err, nil, nil).Error()}
	}
	started, err := batches.New(ctx, sdk.BatchNewParams{
		InputFileID: file.ID, Endpoint: sdk.BatchNewParamsEndpointV1ChatCompletions,
		CompletionWindow: sdk.BatchNewParamsCompletionWindow24h, Metadata: map[string]string{tagKey: batch.Tag},
	})
	if err != nil {
		return "", p.failure(err, nil, nil)
	}
	return started.ID, nil
}

// Find looks for the batch's tag, among batches listed newest first.
func (p *Provider) Find(ctx context.Context, batch judge.Batch) ([]string, error) {
	batches := sdk.NewBatchService(p.options...)
	list := batches.ListAutoPaging(ctx, sdk.BatchListParams{Limit: sdk.Int(100)})
	for list.Next() && time.Unix(list.Current().CreatedAt, 0).After(batch.Created.Add(-judge.ClockSkew)) {
		if list.Current().Metadata[tagKey] == batch.Tag {
			return []string{list.Current().ID}, nil
		}
	}
	return nil, p.failure(list.Err(), nil, nil)
}

// Collect reads the answers and the errors of a batch that has ended, however it ended.
func (p *Provider) Collect(ctx context.Context, id string) (iter.Seq2[judge.Result, error], error) {
	batches := sdk.NewBatchService(p.options...)
	batch, err := batches.Get(ctx, id)
	if err != nil {
		return nil, p.failure(err, nil, nil)
	}
	switch batch.Status {
	case sdk.BatchStatusCompleted, sdk.BatchStatusFailed, sdk.BatchStatusExpired, sdk.BatchStatusCancelled:
		return func(yield func(judge.Result, error) bool) {
			_ = p.readResults(ctx, batch.OutputFileID, yield) && p.readResults(ctx, batch.ErrorFileID, yield)
		}, nil
	default:
		return nil, nil
	}
}

func (p *Provider) readResults(ctx context.Context, fileID string, yield func(judge.Result, error) bool) (more bool) {
	if fileID == "" {
		return true
	}
	files := sdk.NewFileService(p.options...)
	response, err := files.Content(ctx, fileID)
	if err != nil {
		return yield(judge.Result{}, p.failure(err, nil, nil))
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		line := rawjson.Parse(lines.Text())
		result := judge.Result{ID: line.At("custom_id").Str()}
		status := int(line.At("response", "status_code").Int())
		body := string(line.At("response", "body"))
		switch status {
		case http.StatusOK:
			result.Reply, result.Err = p.readCompletion(body)
		case 0:
			result.Err = &judge.Failure{Message: line.At("error", "message").Str()}
		default:
			result.Err = classify(judge.Refusal{Status: status, Body: body, Key: p.key})
		}
		if !yield(result, nil) {
			return false
		}
	}
	return lines.Err() == nil || yield(judge.Result{}, lines.Err())
}
