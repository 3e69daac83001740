package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/doctor"
	"github.com/assay/assay/internal/service"
)

func agentsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "agents", GroupID: groupSetUp, Args: cobra.NoArgs,
		Short: "List the agents, their spans, and the fields and scopes that they support",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withProject(cmd.Context(), a.service.With, func(s *service.Session) error {
				agents, err := s.Agents(cmd.Context())
				if err != nil {
					return err
				}
				err = report(a, agents, func() { a.printAgents(agents) })
				for _, agent := range agents {
					if agent.Error != "" {
						err = errors.Join(err, errors.New(agent.Error))
					}
				}
				return err
			})
		},
	}
	a.addFormat(cmd)
	return cmd
}

func (a *app) printAgents(agents []*doctor.Agent) {
	if len(agents) == 0 {
		a.notef("There is no agent yet; `assay load PATH --agent NAME` or `assay init --table TABLE` adds one.")
		return
	}
	var rows [][]string
	for _, agent := range agents {
		spans := strconv.FormatInt(agent.Spans, 10)
		if agent.Error != "" {
			spans = "?"
		}
		rows = append(rows, []string{
			agent.Name, agent.Source, spans, showTime(agent.First), showTime(agent.Last),
			strings.Join(agent.Scopes, "\n"), text.WrapSoft(strings.Join(agent.Fields, " "), wrapAt/2),
		})
	}
	a.printTable([]string{"agent", "source", "spans", "first", "last", "scopes", "fields"}, rows)
}
