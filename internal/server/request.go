package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/monitors"
)

// request is one exchange, with the project as it was when that began.
type request struct {
	*http.Request
	w       http.ResponseWriter
	server  *server
	project *config.Project
}

func (s *server) newRequest(w http.ResponseWriter, r *http.Request) *request {
	return &request{r, w, s, s.Scheduler.Project()}
}

// read opens a session for a limited time.
func (r *request) read(use func(context.Context, *service.Session) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), longestRead)
	defer cancel()
	return r.server.Service.With(ctx, r.project, func(session *service.Session) error { return use(ctx, session) })
}

// together runs reads that do not depend on each other, so that their round trips overlap.
func together(reads ...func() error) error {
	var group errgroup.Group
	for _, read := range reads {
		group.Go(read)
	}
	return group.Wait()
}

// monitor finds a monitor that can run.
func (r *request) monitor(name string) (*config.Monitor, error) {
	return service.Monitor(r.project, name)
}

func (r *request) requiredMonitor(q *query) (*config.Monitor, error) {
	if name := q.text("monitor"); name != "" {
		return r.monitor(name)
	}
	return nil, refuse(http.StatusBadRequest, strings.Join(append(q.mistakes, "monitor is required"), "\n"))
}

// refusal is an error that is the request's own fault.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, message string) error { return refusal{status, message} }

type errorView struct {
	Status         int
	Title, Message string
}

func describeError(err error) errorView {
	status := http.StatusServiceUnavailable
	refused, isRefusal := errors.AsType[refusal](err)
	_, isInput := errors.AsType[service.InputError](err)
	_, ofSource := errors.AsType[*source.Error](err)
	_, isMistake := errors.AsType[monitors.Problems](err)
	switch {
	case isRefusal:
		status = refused.status
	case isMistake:
		return errorView{http.StatusConflict, "The project has a mistake", err.Error()}
	case errors.Is(err, results.ErrNotFound):
		status = http.StatusNotFound
	case isInput:
		status = http.StatusBadRequest
	case ofSource:
		return errorView{status, "A source is not answering", err.Error()}
	case errors.Is(err, results.ErrAlertResolved):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrStopping):
		return errorView{status, "The server is stopping", err.Error()}
	default:
		return errorView{status, "The warehouse is not answering", err.Error()}
	}
	return errorView{status, http.StatusText(status), err.Error()}
}

func (r *request) fail(err error) {
	view := describeError(err)
	view.Message = r.project.Mask(view.Message)
	if !r.wantsJSON() {
		_ = r.renderStatus(view.Status, "error", view.Title, view)
		return
	}
	if view.Title != http.StatusText(view.Status) {
		view.Message = view.Title + ": " + view.Message
	}
	_ = r.json(view.Status, map[string]string{"error": view.Message})
}

func (r *request) wantsJSON() bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return first == "api" || first == "v1" || first == "metrics"
}

func (r *request) json(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return refuse(http.StatusInternalServerError, err.Error())
	}
	return r.send(status, "application/json", append(body, '\n'))
}

func (r *request) send(status int, contentType string, body []byte) error {
	r.w.Header().Set("Content-Type", contentType)
	r.w.WriteHeader(status)
	_, _ = r.w.Write(body) // a client that left needs no answer
	return nil
}

func (r *request) redirect(path string) error {
	http.Redirect(r.w, r.Request, path, http.StatusSeeOther)
	return nil
}

// redirectBack returns to the page that sent a form, if the browser says which.
func (r *request) redirectBack(fallback string) error {
	if from, err := url.Parse(r.Referer()); err == nil && from.Path != "" {
		return r.redirect(localPath(from.RequestURI()))
	}
	return r.redirect(fallback)
}
