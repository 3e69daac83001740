// Package pages draws the pages of `assay serve`, from its templates and assets.
package pages

import "github.com/assay/assay/internal/server/web"

// Routes lists the pages, their forms and their assets.
func Routes() []web.Route {
	connections := new(connections)
	return []web.Route{
		{Pattern: "GET /{$}", Handle: overviewPage},
		{Pattern: "GET /monitors/{name}", Handle: monitorPage},
		{Pattern: "POST /monitors/{name}/run", Handle: pressRun},
		{Pattern: "GET /scores", Handle: scoresPage},
		{Pattern: "GET /unit", Handle: unitPage},
		{Pattern: "GET /alerts", Handle: alertsPage},
		{Pattern: "GET /alerts/{id}", Handle: alertPage},
		{Pattern: "POST /alerts/{id}/acknowledge", Handle: pressAlert(web.Acknowledge)},
		{Pattern: "POST /alerts/{id}/resolve", Handle: pressAlert(web.Resolve)},
		{Pattern: "GET /label", Handle: labelPage},
		{Pattern: "POST /label", Handle: saveLabel},
		{Pattern: "POST /label/undo", Handle: undoLabel},
		{Pattern: "POST /label/labeler", Handle: nameLabeler},
		{Pattern: "GET /try", Handle: tryPage},
		{Pattern: "POST /try", Handle: tryJudge},
		{Pattern: "GET /connections", Handle: connections.page},
		{Pattern: "POST /connections", Handle: connections.check},
		{Pattern: "GET /assets/{version}/{file...}", Handle: asset},
	}
}
