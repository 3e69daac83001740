// Package web is what the pages and the API share: a request, its parameters, its errors, and the actions that both offer.
package web

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/service"
)

// Backend is what requests are answered from.
type Backend struct {
	Service   *service.Service
	Scheduler *scheduler.Scheduler
}

// Request is one exchange, with the project as it was when that began.
type Request struct {
	*http.Request
	Backend
	Writer  http.ResponseWriter
	Project *config.Project
	// Admitted is true if its credentials are right or none are needed, and HasToken if some are.
	Admitted, HasToken bool
}

// Route is one method and path.
type Route struct {
	Pattern string
	Handle  func(*Request) error
}

// longestRead is how long a request waits for the warehouse, which may have to resume first.
const longestRead = time.Minute

// Read opens a session for a limited time.
func (r *Request) Read(use func(context.Context, *service.Session) error) error {
	ctx, cancel := context.WithTimeout(r.Context(), longestRead)
	defer cancel()
	return r.Service.With(ctx, r.Project, func(session *service.Session) error { return use(ctx, session) })
}

// Together runs reads that do not depend on each other, so that their round trips overlap.
func Together(reads ...func() error) error {
	var group errgroup.Group
	for _, read := range reads {
		group.Go(read)
	}
	return group.Wait()
}

// Monitor finds a monitor that can run.
func (r *Request) Monitor(name string) (*config.Monitor, error) {
	return service.Monitor(r.Project, name)
}

func (r *Request) RequiredMonitor(q *Query) (*config.Monitor, error) {
	if name := q.Text("monitor"); name != "" {
		return r.Monitor(name)
	}
	return nil, Refuse(http.StatusBadRequest, strings.Join(append(q.mistakes, "monitor is required"), "\n"))
}

func (r *Request) JSON(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return Refuse(http.StatusInternalServerError, err.Error())
	}
	return r.Send(status, "application/json", append(body, '\n'))
}

func (r *Request) Send(status int, contentType string, body []byte) error {
	r.Writer.Header().Set("Content-Type", contentType)
	r.Writer.WriteHeader(status)
	_, _ = r.Writer.Write(body) // a client that left needs no answer
	return nil
}

func (r *Request) Redirect(path string) error {
	http.Redirect(r.Writer, r.Request, path, http.StatusSeeOther)
	return nil
}

// RedirectBack returns to the page that sent a form, if the browser says which.
func (r *Request) RedirectBack(fallback string) error {
	if from, err := url.Parse(r.Referer()); err == nil && from.Path != "" {
		return r.Redirect(LocalPath(from.RequestURI()))
	}
	return r.Redirect(fallback)
}

// CookieLifetime is how long a browser keeps a cookie.
const CookieLifetime = 30 * 24 * time.Hour

// SetCookie keeps a value in the browser; an empty one removes it.
func (r *Request) SetCookie(name, value string) {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(CookieLifetime.Seconds()), HttpOnly: true,
		SameSite: http.SameSiteLaxMode, // Strict would ask for the token at each link from a message
		Secure:   strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(r.Writer, cookie)
}

// LocalPath keeps a redirect on this server.
func LocalPath(target string) string {
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host != "" || strings.Contains(target, `\`) {
		return "/"
	}
	// What is sent is what is tested, since writing a path again can turn %2F into a slash.
	path := parsed.RequestURI()
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return "/"
	}
	return path
}
