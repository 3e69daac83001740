package pages

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/assay/assay/internal/server/web"
)

//go:embed assets templates
var files embed.FS

// site is the templates and assets. A page is parsed when it is first shown.
type site struct {
	// version is in each asset's address, so that browsers may keep them for ever.
	version string
	pages   map[string]func() *template.Template
}

var theSite = sync.OnceValue(newSite)

func newSite() *site {
	digest := sha256.New()
	_ = fs.WalkDir(files, "assets", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name)
		digest.Write(content)
		return nil
	})
	s := &site{version: hex.EncodeToString(digest.Sum(nil)[:5]), pages: map[string]func() *template.Template{}}
	asset := template.FuncMap{"asset": func(name string) string { return "/assets/" + s.version + "/" + name }}
	names, _ := fs.Glob(files, "templates/*.html")
	for _, name := range names {
		s.pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("").Funcs(formats()).Funcs(asset).ParseFS(files, "templates/layout.html", "templates/parts.html", name))
		})
	}
	return s
}

func asset(r *web.Request) error {
	name := "assets/" + r.PathValue("file")
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return web.Refuse(http.StatusNotFound, "There is no such file.")
	}
	if r.PathValue("version") == theSite().version {
		r.Writer.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(r.Writer, r.Request, files, name)
	return nil
}

type section struct{ Path, Name, Icon string }

var sections = []section{
	{"/", "Overview", "grid"}, {"/alerts", "Alerts", "bell"}, {"/scores", "Scores", "list"},
	{"/label", "Label", "tag"}, {"/try", "Try a judge", "flask"}, {"/connections", "Connections", "plug"},
}

// sectionOf names the section of each page that is not itself one.
var sectionOf = map[string]string{"monitors": "/", "unit": "/scores"}

// frame is what the layout shows around a page.
type frame struct {
	Title, Section, Project string
	Sections                []section
	Admitted, CanSignOut    bool
	View                    any
}

func render(r *web.Request, page, title string, view any) error {
	return renderStatus(r, http.StatusOK, page, title, view)
}

func renderStatus(r *web.Request, status int, page, title string, view any) error {
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	f := frame{
		Title: title, Section: "/" + first, Project: filepath.Base(r.Project.Dir), Sections: sections,
		Admitted: r.Admitted, CanSignOut: r.HasToken, View: view,
	}
	if section, found := sectionOf[first]; found {
		f.Section = section
	}
	var body bytes.Buffer
	if err := theSite().pages[page]().ExecuteTemplate(&body, "layout", f); err != nil {
		return web.Refuse(http.StatusInternalServerError, err.Error())
	}
	return r.Send(status, "text/html; charset=utf-8", body.Bytes())
}

// ShowError answers with a page that says what went wrong.
func ShowError(r *web.Request, view web.ErrorView) error {
	return renderStatus(r, view.Status, "error", view.Title, view)
}

// SignInView is the page that asks for the token.
type SignInView struct {
	Next  string
	Wrong bool
}

// ShowSignIn answers with the page that asks for the token.
func ShowSignIn(r *web.Request, view SignInView) error {
	return renderStatus(r, http.StatusUnauthorized, "signin", "Sign in", view)
}
