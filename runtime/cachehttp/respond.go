package cachehttp

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"mime"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

var (
	//go:embed page/*.html
	files embed.FS
	//go:embed page/style.css
	style string
)

// These are made on first use, so that importing the package costs a program nothing at its start.
var (
	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{
			"count": count, "size": size, "percent": percent, "plural": plural, "href": href,
			"style": func() template.CSS { return template.CSS(style) },
		}).ParseFS(files, "page/*.html"))
	})
	// contentPolicy allows our style sheet, forms that come back to us, and the empty icon.
	contentPolicy = sync.OnceValue(func() string {
		sum := sha256.Sum256([]byte(style))
		return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
			"'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	})
	process = sync.OnceValue(func() string {
		host, _ := os.Hostname() // the pid alone will do
		return strings.TrimSpace(fmt.Sprintf("%s pid %d", host, os.Getpid()))
	})
)

// A view is one answer. Its exported fields are both the JSON and what its template shows.
type view interface {
	// page names its template, and gives its title.
	page() (name, title string)
}

// A frame is what every template is given.
type frame struct {
	Options
	View                   view
	Title, Prefix, Process string
	Now                    time.Time
	// Shared says that there is a Redis, through which actions reach other processes.
	Shared bool
	// Done says what the action before this view did.
	Done string
}

func (h *handler) respond(w http.ResponseWriter, r *http.Request, v view) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy())
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // with none, a browser hides the origin of our own POSTs
	header.Set("Cache-Control", "no-store")
	header.Add("Vary", "Accept")

	status, asJSON := http.StatusOK, wantsJSON(r)
	switch v := v.(type) {
	case *refusal:
		status = v.status
	case *question:
		if asJSON {
			status = http.StatusPreconditionRequired // so that no script takes it for done
		}
	case *outcome:
		if !asJSON {
			// Not http.Redirect, which would add the path as we see it, after any StripPrefix.
			header.Set("Location", v.next)
			w.WriteHeader(http.StatusSeeOther)
			return
		}
	}

	var (
		body bytes.Buffer
		err  error
	)
	if asJSON {
		header.Set("Content-Type", "application/json")
		encoder := json.NewEncoder(&body)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(v)
	} else {
		header.Set("Content-Type", "text/html; charset=utf-8")
		name, title := v.page()
		f := frame{Options: h.Options, View: v, Title: title, Prefix: h.engine.Prefix(), Process: process(), Now: time.Now(), Shared: h.engine.HasRedis()}
		if r.Method != http.MethodPost {
			f.Done = h.done(r.URL.Query().Get("done"))
		}
		err = templates().ExecuteTemplate(&body, name+".html", f)
	}
	if err != nil {
		http.Error(w, "cachehttp: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes()) // the visitor has gone
}

// wantsJSON reports whether the request likes JSON, and better than HTML.
func wantsJSON(r *http.Request) bool {
	liking := map[string]float64{}
	for item := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		if name, params, err := mime.ParseMediaType(item); err == nil {
			if liking[name], err = strconv.ParseFloat(params["q"], 64); err != nil {
				liking[name] = 1
			}
		}
	}
	return liking["application/json"] > liking["text/html"]
}

// A refusal is both an error and its view.
type refusal struct {
	Message string `json:"error"`
	status  int
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) page() (name, title string) {
	if r.status == http.StatusServiceUnavailable {
		return "refusal", "Not finished"
	}
	return "refusal", "That did not work"
}

func refuse(status int, format string, args ...any) error {
	return &refusal{Message: fmt.Sprintf(format, args...), status: status}
}

func badInput(format string, args ...any) error {
	return refuse(http.StatusBadRequest, format, args...)
}

func refusalOf(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return &refusal{Message: sentence(err.Error()), status: http.StatusServiceUnavailable}
}
