package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay/assay/evaluators/judge"
	"github.com/assay/assay/monitors"
)

func templatesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "templates [NAME]", GroupID: groupSetUp, Args: cobra.MaximumNArgs(1),
		Short:     "List the built-in judges, or print one to copy",
		Example:   "  assay templates task_completion > judges/completion.toml",
		ValidArgs: judge.TemplateNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listTemplates()
			}
			template, ok := judge.BuiltIn(args[0])
			if !ok {
				return usageErrorf("unknown template %q; %s", args[0], monitors.Suggest(args[0], judge.TemplateNames()))
			}
			return report(a, template, func() { fmt.Fprint(a.stdout, template.Text) })
		},
	}
	a.addFormat(cmd)
	return cmd
}

func (a *app) listTemplates() error {
	var templates []judge.Template
	var rows [][]string
	for _, name := range judge.TemplateNames() {
		template, _ := judge.BuiltIn(name)
		templates = append(templates, template)
		rows = append(rows, []string{name, strings.Join(template.Needs, ", "), template.Description})
	}
	return report(a, templates, func() { a.printTable([]string{"template", "needs, on a span", "asks, from 1 to 5"}, rows) })
}
