package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/results"
)

// StatusDetail is a status with what takes longer to find.
type StatusDetail struct {
	MonitorStatus
	Late *LateRows `json:"late_rows"`
	// Unsent has the messages that wait in the outbox.
	Unsent []results.Message `json:"unsent_messages"`
}

// StatusDetails describes the monitors with some names or files, or with none all. Unlike Status, it reads their sources.
func (s *Session) StatusDetails(ctx context.Context, named []string, now time.Time) ([]StatusDetail, error) {
	statuses, err := s.Status(ctx, now)
	if err == nil && len(named) > 0 {
		statuses, err = s.chooseStatuses(statuses, named)
	}
	if err != nil {
		return nil, err
	}
	late, err := s.findLateRows(ctx, statuses, now)
	if err != nil {
		s.service.Log.Error(fmt.Sprintf("cannot look for late rows: %v", err))
	}
	waiting, err := s.store.Undelivered(ctx)
	details := make([]StatusDetail, len(statuses))
	for i, status := range statuses {
		details[i] = StatusDetail{status, late[status.Monitor], []results.Message{}}
		for _, message := range waiting {
			if message.Monitor == status.Monitor {
				details[i].Unsent = append(details[i].Unsent, message)
			}
		}
	}
	return details, err
}

func (s *Session) chooseStatuses(statuses []MonitorStatus, named []string) ([]MonitorStatus, error) {
	chosen := map[string]bool{}
	for _, name := range named {
		m, err := Monitor(s.Project, name)
		switch {
		case err == nil:
			chosen[m.Name] = true
		case slices.ContainsFunc(statuses, func(status MonitorStatus) bool { return status.Monitor == name }):
			chosen[name] = true // it is broken, or deleted
		default:
			return nil, err
		}
	}
	return slices.DeleteFunc(statuses, func(status MonitorStatus) bool { return !chosen[status.Monitor] }), nil
}
