package spreadsheet

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/assay/assay/monitors"
)

const mostProblems, mostAlike = 20, 3

// Problems collects what is wrong with a file's rows, so that all can be fixed at once.
type Problems struct {
	File    string
	listed  monitors.Problems
	further int
}

// Add notes a problem at a place such as "line 3".
func (p *Problems) Add(place string, problem error) {
	alike := 0
	for _, listed := range p.listed {
		if listed.Message == problem.Error() {
			alike++
		}
	}
	if len(p.listed) == mostProblems || alike == mostAlike {
		p.further++
		return
	}
	p.listed = append(p.listed, monitors.Problem{File: p.File, Place: place, Message: problem.Error()})
}

// Unreadable is the error for a problem of the whole file.
func (p *Problems) Unreadable(problem error) error {
	if failure, ok := errors.AsType[*fs.PathError](problem); ok {
		problem = failure.Err
	}
	return monitors.Problems{{File: p.File, Message: problem.Error()}}
}

// Err is nil when there are no problems.
func (p *Problems) Err() error {
	if p.further > 0 {
		return append(p.listed, monitors.Problem{File: p.File, Message: fmt.Sprintf("and %d more", p.further)})
	}
	return p.listed.Err()
}
