package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/hub/refusal"
)

//go:embed assets layout.html parts.html pages
var files embed.FS

// frame is what the layout gets.
type frame struct {
	page
	Viewer Viewer
	// Tab is the path of the current one of Tabs.
	Tab  string
	Tabs []tab
	App  string
}

type templateKey struct {
	name     string
	readOnly bool
}

// templates has each page twice, so that a part at any depth can ask whether to draw actions.
var templates = sync.OnceValue(func() map[templateKey]*template.Template {
	parsed := map[templateKey]*template.Template{}
	pages, _ := fs.Glob(files, "pages/*.html") // fails only on a bad pattern
	for _, file := range pages {
		for _, readOnly := range []bool{false, true} {
			t := template.New("layout.html").Funcs(functions).Funcs(template.FuncMap{"operates": func() bool { return !readOnly }})
			parsed[templateKey{strings.TrimSuffix(path.Base(file), ".html"), readOnly}] = template.Must(t.ParseFS(files, "layout.html", "parts.html", file))
		}
	}
	return parsed
})

var functions = template.FuncMap{
	"asset": assetLink, "link": link, "jobs": jobsLink, "number": number, "count": counted, "when": relative,
	"since": since, "took": took, "iso": iso, "utc": utc, "join": strings.Join, "source": sourceOf, "failedRecords": failedRecords,
}

func (c *Console) render(w http.ResponseWriter, status int, f frame) error {
	f.Tabs, f.App = tabs, c.Hub.Config().App
	var html bytes.Buffer
	if err := templates()[templateKey{f.Template, f.Viewer.ReadOnly}].Execute(&html, f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // fails only if the browser has gone
	return nil
}

// assetLink changes with the file's content, so that browsers may keep the file for good.
func assetLink(name string) (string, error) {
	data, err := files.ReadFile("assets/" + name)
	return Prefix + "/assets/" + name + "?v=" + job.Digest(string(data))[:8], err
}

// assetTypes doesn't ask the system, whose table may give scripts a type that browsers refuse.
var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request, name string) error {
	data, err := files.ReadFile("assets/" + name)
	if err != nil {
		return refusal.New(refusal.NotFound, "The console has no file %q.", name)
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	return nil
}
