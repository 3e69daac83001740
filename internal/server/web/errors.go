package web

import (
	"errors"
	"net/http"

	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/scheduler"
	"github.com/assay/assay/internal/service"
	"github.com/assay/assay/monitors"
)

// refusal is an error that is the request's own fault.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func Refuse(status int, message string) error { return refusal{status, message} }

type ErrorView struct {
	Status         int
	Title, Message string
}

func DescribeError(err error) ErrorView {
	status := http.StatusServiceUnavailable
	refused, isRefusal := errors.AsType[refusal](err)
	_, isInput := errors.AsType[service.InputError](err)
	_, ofSource := errors.AsType[*service.SourceError](err)
	_, isMistake := errors.AsType[monitors.Problems](err)
	switch {
	case isRefusal:
		status = refused.status
	case isMistake:
		return ErrorView{http.StatusConflict, "The project has a mistake", err.Error()}
	case errors.Is(err, results.ErrNotFound):
		status = http.StatusNotFound
	case isInput:
		status = http.StatusBadRequest
	case ofSource:
		return ErrorView{status, "A source is not answering", err.Error()}
	case errors.Is(err, results.ErrAlertResolved):
		status = http.StatusConflict
	case errors.Is(err, scheduler.ErrStopping):
		return ErrorView{status, "The server is stopping", err.Error()}
	default:
		return ErrorView{status, "The warehouse is not answering", err.Error()}
	}
	return ErrorView{status, http.StatusText(status), err.Error()}
}
