// Package console draws the operators' pages from embedded templates.
//
// Its pages only read. Each button names a request to the admin API, which a small script makes, so
// an action has one implementation and one check of roles.
package console

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/undercover/undercover/internal/hub"
	"github.com/undercover/undercover/internal/hub/refusal"
)

// Prefix is where the pages but the first are, apart from the API's paths.
const Prefix = "/console"

// pageTimeout is how long a page waits for Temporal.
const pageTimeout = 20 * time.Second

// Console serves the pages of one hub.
type Console struct {
	Hub *hub.Hub
	// UI is the address of Temporal's Web UI. Without it, jobs have no link there.
	UI string
	// Ready returns why the process can't store events, if it can't.
	Ready func(context.Context) error
}

// Viewer is who looks at a page. The Name is empty if the hub has no login.
type Viewer struct {
	Name     string
	ReadOnly bool
}

// page is a template's name and its data.
type page struct {
	Title, Template string
	Data            any
}

// tab is a section of the console. item draws what is one level below it, and may be nil.
type tab struct {
	Label, Path string
	list        func(*Console, context.Context, url.Values) (page, error)
	item        func(*Console, context.Context, string) (page, error)
}

var tabs = []tab{
	{"Now", "/", (*Console).now, nil},
	{"Jobs", Prefix + "/jobs", (*Console).jobs, (*Console).job},
	{"Queues", Prefix + "/queues", (*Console).queues, nil},
	{"Agents", Prefix + "/agents", (*Console).agents, (*Console).agent},
	{"Routes", Prefix + "/routes", (*Console).routes, nil},
	{"Connectors", Prefix + "/connectors", (*Console).connectors, nil},
	{"Integrations", Prefix + "/integrations", (*Console).integrations, nil},
}

// Serve answers a GET of / or of a path under Prefix. With an error it has written nothing: see Fail.
func (c *Console) Serve(w http.ResponseWriter, r *http.Request, viewer Viewer) error {
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	guard(w.Header())
	path := cmp.Or(strings.TrimSuffix(r.URL.Path, "/"), "/")
	name, isAsset := strings.CutPrefix(path, Prefix+"/assets/")
	switch {
	case isAsset:
		return serveAsset(w, r, name)
	case path == Prefix:
		http.Redirect(w, r, "/", http.StatusSeeOther)
		return nil
	case path == Prefix+"/find":
		http.Redirect(w, r, c.find(ctx, strings.TrimSpace(r.URL.Query().Get("q"))), http.StatusSeeOther)
		return nil
	}
	at, p, err := c.draw(ctx, path, r.URL.Query())
	if err != nil {
		return err
	}
	return c.render(w, http.StatusOK, frame{page: p, Tab: at, Viewer: viewer})
}

func (c *Console) draw(ctx context.Context, path string, query url.Values) (at string, p page, err error) {
	for _, t := range tabs {
		if path == t.Path {
			p, err = t.list(c, ctx, query)
			return t.Path, p, err
		}
		if name, below := strings.CutPrefix(path, t.Path+"/"); below && t.item != nil {
			p, err = t.item(c, ctx, name)
			return t.Path, p, err
		}
	}
	return "", p, refusal.New(refusal.NotFound, "The console has no page at %s.", path)
}

// Fail answers with a page that says why another can't be shown.
func (c *Console) Fail(w http.ResponseWriter, viewer Viewer, status int, detail string) {
	if c.render(w, status, frame{page: page{http.StatusText(status), "failure", detail}, Viewer: viewer}) != nil {
		http.Error(w, detail, status)
	}
}

// guard lets a page load only the console's own files, and keeps it out of frames and caches.
func guard(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

// link is the address of a tab's item.
func link(section, name string) string { return Prefix + "/" + section + "/" + url.PathEscape(name) }
