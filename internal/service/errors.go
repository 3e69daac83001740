package service

import (
	"errors"
	"fmt"

	"github.com/assay/assay/internal/config"
	"github.com/assay/assay/internal/results"
	"github.com/assay/assay/internal/source"
	"github.com/assay/assay/monitors"
)

// InputError is a mistake in what a person or a program asked for. A command exits with status 2, and the server answers 4xx.
type InputError struct {
	Message string
	// Missing is true if what was asked for does not exist. The error then matches results.ErrNotFound.
	Missing bool
}

func (e InputError) Error() string { return e.Message }

// Is is for errors.Is.
func (e InputError) Is(target error) bool { return e.Missing && target == results.ErrNotFound }

// SourceError is a failure of a source, as against one of the warehouse.
type SourceError = source.Error

func invalid(format string, args ...any) error {
	return InputError{Message: fmt.Sprintf(format, args...)}
}

func missing(format string, args ...any) error {
	return InputError{Message: fmt.Sprintf(format, args...), Missing: true}
}

// Monitor finds a monitor that can run. For one whose file has mistakes, the error is monitors.Problems.
func Monitor(p *config.Project, name string) (*config.Monitor, error) {
	m, err := p.Monitor(name)
	if problems, _ := errors.AsType[monitors.Problems](err); err != nil && p.Broken[name] == nil {
		return nil, missing("%s", problems[0].Message)
	}
	return m, err
}
