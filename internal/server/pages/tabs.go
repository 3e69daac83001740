package pages

import "github.com/assay/assay/internal/server/web"

// tabs is a row of links, of which one may be the current.
type tabs struct {
	Name  string
	Links []tab
}

type tab struct {
	Text, URL string
	Current   bool
}

func periodTabs(r *web.Request, w web.Window, offered []string) tabs {
	t := tabs{Name: "Period"}
	for _, preset := range offered {
		t.Links = append(t.Links, tab{preset, web.Relink(r.URL, "range", preset, "from", "", "to", "", "offset", "", "run", ""), preset == w.Preset})
	}
	return t
}
