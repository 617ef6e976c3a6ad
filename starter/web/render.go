package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/waybill-etl/waybill/internal/report"
	"github.com/waybill-etl/waybill/internal/store"
)

//go:embed templates static
var files embed.FS

// getTemplates returns, by name, each page's template with the shared ones. Commands that serve no page never parse them.
var getTemplates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	paths, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	templates := map[string]*template.Template{}
	for _, file := range paths {
		templates[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, file))
	}
	return templates
})

// view is a page with its data.
type view[Data any] struct {
	template string
	status   int
	// Tab is the path of the navigation tab that the page is under.
	Title, Tab string
	// Refreshes makes the browser load the page again each second.
	Refreshes bool
	Data      Data

	// These are set by render. Base is the path of Scope's pages.
	Token store.Token
	Scope store.Scope
	Base  string
	Query url.Values
}

// CanAct reports whether the user may change something other than by an upload.
func (v view[Data]) CanAct() bool { return v.Token.Role == store.RoleOperator }

// IsSender reports whether the user sees only one sender's deliveries.
func (v view[Data]) IsSender() bool { return v.Token.Role == store.RoleSender }

type tab struct{ Path, Label string }

// ListTabs returns the pages of the view's pipeline.
func (v view[Data]) ListTabs() []tab {
	if v.Base == "" || v.IsSender() {
		return nil
	}
	tabs := []tab{{"", "Senders"}, {"/deliveries", "Deliveries"}, {"/rejects", "Rejects"}, {"/lookup", "Look up"}, {"/runs", "Runs"}}
	if v.CanAct() {
		tabs = append(tabs, tab{"/uploads", "Upload"})
	}
	return tabs
}

func render[Data any](r *request, v view[Data]) error {
	if v.Token, v.Scope, v.Query = r.token, r.scope, r.URL.Query(); r.scope != (store.Scope{}) {
		v.Base = formatScopePath(r.scope)
	}
	var page bytes.Buffer
	if err := getTemplates()[v.template].Execute(&page, v); err != nil {
		return err
	}
	r.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.writer.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = page.WriteTo(r.writer) // the client has gone
	return nil
}

// formatPageQuery returns the request's query string with one parameter replaced, for the link to a next page.
func (r *request) formatPageQuery(name, value string) string {
	query := r.URL.Query()
	query.Del("dismissed")
	query.Set(name, value)
	return "?" + query.Encode()
}

func serveAsset(r *request) error {
	name := r.PathValue("name")
	data, err := files.ReadFile("static/" + name)
	if err != nil {
		return errPageNotFound
	}
	if name == "console.css" {
		data = append([]byte(report.StyleSheet), data...)
	}
	r.writer.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	r.writer.Header().Set("Cache-Control", "max-age=300")
	_, _ = r.writer.Write(data) // the client has gone
	return nil
}
