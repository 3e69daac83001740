package gemini

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/genai"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/internal/trace/rawjson"
	"github.com/assay/assay/monitors"
)

// useVertex signs in with a key or a credentials file. The SDK's own search for
// credentials is not used: it ends by probing the network for a metadata server.
func useVertex(config *genai.ClientConfig, m *monitors.Model) error {
	config.Backend = genai.BackendVertexAI
	config.APIKey = m.APIKey
	location := cmp.Or(m.Location, os.Getenv("GOOGLE_CLOUD_LOCATION"), "global")
	config.HTTPOptions.BaseURL = cmp.Or(config.HTTPOptions.BaseURL, vertexAddress(location))
	if m.APIKey != "" {
		if m.Project != "" {
			config.Project = m.Project
			config.Location = location
		}
		return nil
	}
	path := m.Credentials
	if path == "" && judge.OwnHost(config.HTTPOptions.BaseURL, "googleapis.com") {
		home, _ := os.UserHomeDir()
		path = cmp.Or(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), filepath.Join(home, ".config", "gcloud", "application_default_credentials.json"))
	}
	file, err := os.ReadFile(path)
	if err != nil || len(file) == 0 {
		return fmt.Errorf("has no credentials (%q cannot be read, or is empty): set credentials or api_key, or run `gcloud auth application-default login`", path)
	}
	found, err := credentials.DetectDefault(&credentials.DetectOptions{CredentialsJSON: file, Scopes: []string{"https://www.googleapis.com/auth/cloud-platform"}})
	if err != nil {
		return fmt.Errorf("cannot use the credentials in %s: %w", path, err)
	}
	account := rawjson.Parse(string(file))
	payer := account.At("quota_project_id").Str()
	config.Location = location
	config.Project = cmp.Or(m.Project, os.Getenv("GOOGLE_CLOUD_PROJECT"), account.At("project_id").Str(), payer)
	if config.Project == "" {
		return errors.New("needs a project: the id of the Google Cloud project")
	}
	if payer != "" {
		config.HTTPOptions.Headers.Set("X-Goog-User-Project", payer)
	}
	config.HTTPClient.Transport = signer{found, config.HTTPClient.Transport}
	return nil
}

func vertexAddress(location string) string {
	switch location {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}

type signer struct {
	tokens auth.TokenProvider
	next   http.RoundTripper
}

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := s.tokens.Token(request.Context())
	if refused, ok := errors.AsType[*auth.Error](err); ok && !refused.Temporary() {
		err = &judge.Failure{Fault: judge.Fatal, Message: "Google did not accept the credentials: " + judge.MaskCredentials(refused.Error())}
	}
	if err != nil {
		return nil, errors.Join(err, request.Body.Close())
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token.Value)
	return s.next.RoundTrip(request)
}
