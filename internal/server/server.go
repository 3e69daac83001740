// Package server is the HTTP side of `assay serve`: the pages, the JSON API, and Assay's own metrics.
package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"github.com/assay/assay/internal/scheduler"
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
	site       *site
	mux        *http.ServeMux
	checkup    atomic.Pointer[checkup]
	ownMetrics *ownMetrics
}

// route is one method and path. The test of openapi.json holds it to the routes under /api/.
type route struct {
	pattern string
	handle  func(*server, *request) error
}

var pageRoutes = []route{
	{"GET /{$}", (*server).overviewPage},
	{"GET /monitors/{name}", (*server).monitorPage},
	{"POST /monitors/{name}/run", (*server).pressRun},
	{"GET /scores", (*server).scoresPage},
	{"GET /unit", (*server).unitPage},
	{"GET /alerts", (*server).alertsPage},
	{"GET /alerts/{id}", (*server).alertPage},
	{"POST /alerts/{id}/acknowledge", pressAlert((*server).acknowledge)},
	{"POST /alerts/{id}/resolve", pressAlert((*server).resolve)},
	{"GET /label", (*server).labelPage},
	{"POST /label", (*server).saveLabel},
	{"POST /label/undo", (*server).undoLabel},
	{"POST /label/labeler", (*server).nameLabeler},
	{"GET /try", (*server).tryPage},
	{"POST /try", (*server).tryJudge},
	{"GET /connections", (*server).connectionsPage},
	{"POST /connections", (*server).checkConnections},
	{"POST /signin", (*server).signIn},
	{"POST /signout", (*server).signOut},
	{"GET /assets/{version}/{file...}", (*server).asset},
	{"GET /metrics", (*server).prometheus},
}

// New returns the handler of everything that `assay serve` answers.
func New(options Options) http.Handler {
	s := &server{Options: options, mux: http.NewServeMux(), site: newSite(), ownMetrics: newOwnMetrics(options)}
	s.guard = newGuard(options.Token, options.Scheduler.Project().Settings.Server.URL)
	for _, routes := range [][]route{pageRoutes, apiRoutes} {
		for _, route := range routes {
			s.mux.Handle(route.pattern, gzhttp.GzipHandler(s.adapt(route.handle)))
		}
	}
	s.mux.Handle("/v1/", options.Service.Receiver(options.Scheduler.Project))
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSafeHeaders(w.Header())
	// A probe has no token, may call this server by any name, and must not wake the warehouse.
	if r.URL.Path == "/healthz" {
		_ = s.newRequest(w, r).json(http.StatusOK, map[string]string{"status": "ok"})
		return
	}
	if err := s.guard.checkSite(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	earned := s.guard.admit(r)
	r = r.WithContext(context.WithValue(r.Context(), accessKey{}, earned))
	if open := r.URL.Path == "/signin" || strings.HasPrefix(r.URL.Path, "/assets/"); !open && earned != admitted {
		s.adapt((*server).askForToken)(w, r)
	} else if _, pattern := s.mux.Handler(r); pattern == "" {
		s.adapt((*server).noRoute)(w, r)
	} else {
		s.mux.ServeHTTP(w, r)
	}
}

const (
	largestForm = 1 << 20
	// longestRead is how long a page waits for the warehouse, which may have to resume first.
	longestRead = time.Minute
)

func (s *server) adapt(handle func(*server, *request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, plain *http.Request) {
		r := s.newRequest(w, plain)
		var err error
		if r.Method == http.MethodPost && !r.wantsJSON() {
			r.Body = http.MaxBytesReader(w, r.Body, largestForm)
			err = formError(r.ParseForm())
		}
		if err == nil {
			err = handle(s, r)
		}
		if err != nil {
			r.fail(err)
		}
	}
}

func formError(err error) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("The form is larger than %d MB.", largestForm>>20))
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "The form cannot be read: "+err.Error())
	}
	return nil
}

func (s *server) noRoute(r *request) error {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "" {
			r.w.Header().Set("Allow", method)
			return refuse(http.StatusMethodNotAllowed, fmt.Sprintf("%s takes %s, not %s.", r.URL.Path, method, r.Method))
		}
	}
	return refuse(http.StatusNotFound, fmt.Sprintf("There is nothing at %s.", r.URL.Path))
}
