// Package server is the HTTP side of `assay serve`: who may come in, where each request goes, and Assay's own
// metrics. The pages and the JSON API are packages below it.
package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzhttp"

	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/server/api"
	"github.com/assay/assay/internal/server/pages"
	"github.com/assay/assay/internal/server/web"
	"github.com/assay/assay/internal/service"
)

// Options are what a server is made of.
type Options struct {
	Service   *service.Service
	Scheduler *scheduler.Scheduler
	// Token, unless empty, is asked of every request but /healthz.
	Token string
}

type server struct {
	Options
	guard      *guard
	mux        *http.ServeMux
	ownMetrics *ownMetrics
}

// New returns the handler of everything that `assay serve` answers.
func New(options Options) http.Handler {
	s := &server{Options: options, mux: http.NewServeMux(), ownMetrics: newOwnMetrics(options)}
	s.guard = newGuard(options.Token, options.Scheduler.Project().Settings.Server.URL)
	for _, route := range s.routes() {
		s.mux.Handle(route.Pattern, gzhttp.GzipHandler(s.adapt(route.Handle)))
	}
	s.mux.Handle("/v1/", options.Service.Receiver(options.Scheduler.Project))
	return s
}

func (s *server) routes() []web.Route {
	own := []web.Route{
		{Pattern: "POST /signin", Handle: s.signIn},
		{Pattern: "POST /signout", Handle: signOut},
		{Pattern: "GET /metrics", Handle: s.prometheus},
	}
	return slices.Concat(own, pages.Routes(), api.Routes)
}

func (s *server) newRequest(w http.ResponseWriter, r *http.Request) *web.Request {
	return &web.Request{
		Request: r, Writer: w, Backend: web.Backend{Service: s.Service, Scheduler: s.Scheduler}, Project: s.Scheduler.Project(),
		Admitted: accessOf(r) == admitted, HasToken: s.Token != "",
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSafeHeaders(w.Header())
	// A probe has no token, may call this server by any name, and must not wake the warehouse.
	if r.URL.Path == "/healthz" {
		_ = s.newRequest(w, r).JSON(http.StatusOK, map[string]string{"status": "ok"})
		return
	}
	if err := s.guard.checkSite(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	earned := s.guard.admit(r)
	r = r.WithContext(context.WithValue(r.Context(), accessKey{}, earned))
	if open := r.URL.Path == "/signin" || strings.HasPrefix(r.URL.Path, "/assets/"); !open && earned != admitted {
		s.adapt(s.askForToken)(w, r)
	} else if _, pattern := s.mux.Handler(r); pattern == "" {
		s.adapt(s.noRoute)(w, r)
	} else {
		s.mux.ServeHTTP(w, r)
	}
}

const largestForm = 1 << 20

func (s *server) adapt(handle func(*web.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, plain *http.Request) {
		r := s.newRequest(w, plain)
		var err error
		if r.Method == http.MethodPost && !wantsJSON(r) {
			r.Body = http.MaxBytesReader(w, r.Body, largestForm)
			err = formError(r.ParseForm())
		}
		if err == nil {
			err = handle(r)
		}
		if err != nil {
			fail(r, err)
		}
	}
}

func formError(err error) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return web.Refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("The form is larger than %d MB.", largestForm>>20))
	}
	if err != nil {
		return web.Refuse(http.StatusBadRequest, "The form cannot be read: "+err.Error())
	}
	return nil
}

func (s *server) noRoute(r *web.Request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			r.Writer.Header().Set("Allow", method)
			return web.Refuse(http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s, not %s.", r.URL.Path, method, r.Method))
		}
	}
	return web.Refuse(http.StatusNotFound, fmt.Sprintf("There is nothing at %s.", r.URL.Path))
}

func fail(r *web.Request, err error) {
	view := web.DescribeError(err)
	view.Message = r.Project.Mask(view.Message)
	if !wantsJSON(r) {
		_ = pages.ShowError(r, view)
		return
	}
	if view.Title != http.StatusText(view.Status) {
		view.Message = view.Title + ": " + view.Message
	}
	_ = r.JSON(view.Status, map[string]string{"error": view.Message})
}

func wantsJSON(r *web.Request) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return first == "api" || first == "v1" || first == "metrics"
}
