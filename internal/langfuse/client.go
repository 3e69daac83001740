// Package langfuse calls the public API of Langfuse, for loading traces from it and sending scores to it.
package langfuse

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/assay/assay/internal/outbound"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// largestReply is the most bytes that are read of one reply.
const largestReply = 256 << 20

// Client calls Langfuse's public API.
type Client struct{ monitors.Langfuse }

// Call sends a request that is safe to repeat, and returns the JSON object that it is answered with.
func (l Client) Call(ctx context.Context, method, path string, query url.Values, body []byte) (rawjson.Value, error) {
	header := http.Header{
		"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(l.PublicKey+":"+l.SecretKey))},
		"Content-Type":  {"application/json"},
	}
	response, err := outbound.Call(ctx, method, strings.TrimSuffix(l.URL+"/api/public"+path+"?"+query.Encode(), "?"), header, body)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, largestReply+1))
	if len(content) > largestReply {
		return "", outbound.StatusError{Code: http.StatusRequestEntityTooLarge} // so that a smaller page is asked for
	}
	if reply := rawjson.Parse(string(content)); err != nil || reply.IsObject() {
		return reply, err
	}
	return "", errors.New("the reply is not Langfuse's JSON; check the address")
}

// Probe tries the account's address and keys.
func Probe(ctx context.Context, settings *monitors.Settings) error {
	account, err := settings.LangfuseAccount()
	if err == nil {
		_, err = Client{Langfuse: account}.Call(ctx, http.MethodGet, "/projects", nil, nil)
	}
	return err
}
