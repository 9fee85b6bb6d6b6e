package browser

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	// Only its client of the DevTools protocol, which compiles in a moment.
	"github.com/go-rod/rod/lib/cdp"
)

const (
	requireBrowser = "CACHEGEN_REQUIRE_BROWSER"
	chooseBrowser  = "CACHEGEN_BROWSER"
	// patience bounds each wait. Only a test that fails reaches it.
	patience = 2 * time.Minute
)

// chromium is the one browser that the tests share.
var chromium struct {
	once    sync.Once
	err     error
	client  *cdp.Client
	stop    func()
	onEvent sync.Map // the session of a tab → func(*cdp.Event)
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func findBrowser(t *testing.T) string {
	// scripts/ensure-browser.sh has the same list.
	names := []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}
	if chosen := os.Getenv(chooseBrowser); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv(requireBrowser) == "" {
		t.Skipf("found none of %q; run make browser (set %s=1 to fail instead of skipping)", names, requireBrowser)
	}
	t.Fatalf("found none of %q; run make browser, or set %s", names, chooseBrowser)
	return ""
}

func launch(path string) error {
	profile, err := os.MkdirTemp("", "cachegen-browser")
	if err != nil {
		return err
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-port=0", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	cmd := exec.Command(path, append(args, "about:blank")...)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	chromium.stop = func() {
		_ = cmd.Process.Signal(os.Interrupt) // so that it ends its own children
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = os.RemoveAll(profile)
	}

	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); said.WriteString(lines.Text() + "\n") {
		if address, ok := strings.CutPrefix(lines.Text(), "DevTools listening on "); ok {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			if chromium.client, err = cdp.StartWithURL(context.Background(), address, nil); err == nil {
				go passEvents()
			}
			return err
		}
	}
	return errors.New("the browser ended as it started:\n" + said.String())
}

func passEvents() {
	for event := range chromium.client.Event() {
		if listen, ok := chromium.onEvent.Load(event.SessionID); ok {
			listen.(func(*cdp.Event))(event)
		}
	}
}

type params = map[string]any

// A tab fails its test if the browser refuses any part of a page, or fetches anything but pages.
type tab struct {
	*testing.T
	session string
	loaded  chan struct{}

	mu         sync.Mutex
	complaints []string
}

func openTab(t *testing.T) *tab {
	path := findBrowser(t)
	if chromium.once.Do(func() { chromium.err = launch(path) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	b, browser := &tab{T: t, loaded: make(chan struct{}, 1)}, &tab{T: t}
	var ids struct{ TargetID, SessionID string }
	browser.call("Target.createTarget", params{"url": "about:blank"}, &ids)
	browser.call("Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}, &ids)
	b.session = ids.SessionID
	chromium.onEvent.Store(b.session, b.listen)
	for _, domain := range []string{"Page", "Log", "Network"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.resize(desktop, "light")
	t.Cleanup(func() {
		browser.call("Target.closeTarget", params{"targetId": ids.TargetID}, nil)
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
	return b
}

func (b *tab) listen(event *cdp.Event) {
	var about struct {
		Type    string
		Request struct{ URL string }
		Entry   struct{ Source, Text string }
	}
	_ = json.Unmarshal(event.Params, &about) // other events have other fields of these names
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event.Method {
	case "Page.loadEventFired":
		select {
		case b.loaded <- struct{}{}:
		default:
		}
	case "Log.entryAdded":
		if about.Entry.Source != "network" { // such as the status of a refusal
			b.complaints = append(b.complaints, "the browser says: "+about.Entry.Text)
		}
	case "Network.requestWillBeSent":
		if about.Type != "Document" && !strings.HasPrefix(about.Request.URL, "data:") {
			b.complaints = append(b.complaints, "the page fetched "+about.Request.URL)
		}
	}
}

func (b *tab) call(method string, with params, result any) {
	b.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	reply, err := chromium.client.Call(ctx, b.session, method, with)
	if err == nil && result != nil {
		err = json.Unmarshal(reply, result)
	}
	if err != nil {
		b.Fatalf("%s: %v", method, err)
	}
}

type screen struct {
	name          string
	width, height int
}

var desktop, phone = screen{"desktop", 1200, 800}, screen{"phone", 360, 740}

func (b *tab) resize(s screen, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", params{"width": s.width, "height": s.height, "deviceScaleFactor": 1, "mobile": s == phone}, nil)
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// leave runs f, and waits for the page that it leads to.
func (b *tab) leave(f func()) {
	b.Helper()
	select {
	case <-b.loaded:
	default:
	}
	f()
	select {
	case <-b.loaded:
	case <-time.After(patience):
		b.Fatal("no page was loaded")
	}
}

func (b *tab) visit(address string) {
	b.Helper()
	b.leave(func() { b.call("Page.navigate", params{"url": address}, nil) })
}

// eval runs a script of the test's. The page has none.
func eval[T any](b *tab, script string) T {
	b.Helper()
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails any
	}
	if b.call("Runtime.evaluate", params{"expression": script, "returnByValue": true}, &reply); reply.ExceptionDetails != nil {
		b.Fatalf("%s: %v", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func (b *tab) shows(texts ...string) {
	b.Helper()
	page := eval[string](b, "document.body.innerText")
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.Fatalf("the page lacks %q:\n%s", text, page)
		}
	}
}

func (b *tab) press(key string, code int, text string) {
	b.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text}, nil)
	b.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code}, nil)
}

// tabTo presses Tab until it reaches the control whose label starts with name.
func (b *tab) tabTo(name string) {
	b.Helper()
	var passed []string
	for range 80 {
		b.press("Tab", 9, "")
		focus := eval[struct{ Label, Outline string }](b, `(e => ({
			label: e === document.body ? "" : (e.ariaLabel || (e.labels?.[0] ?? e).innerText).trim(), outline: getComputedStyle(e).outlineStyle,
		}))(document.activeElement)`)
		if passed = append(passed, focus.Label); strings.HasPrefix(focus.Label, name) {
			if focus.Outline == "none" {
				b.Errorf("%s does not show that it has the focus", name)
			}
			return
		}
	}
	b.Fatalf("the keyboard does not reach %q, only %q", name, passed)
}

func (b *tab) fill(label, text string) {
	b.Helper()
	b.tabTo(label)
	b.call("Input.insertText", params{"text": text}, nil)
}

func (b *tab) enter() {
	b.Helper()
	b.leave(func() { b.press("Enter", 13, "\r") })
}

func (b *tab) follow(name string) {
	b.Helper()
	b.tabTo(name)
	b.enter()
}

// screenshot returns a PNG of the page, down to the end of the first element that the selector matches.
func (b *tab) screenshot(selector string, margin float64) []byte {
	size := eval[[2]float64](b, `[innerWidth, document.querySelector("`+selector+`").getBoundingClientRect().bottom + scrollY]`)
	var shot struct{ Data []byte }
	clip := params{"x": 0, "y": 0, "width": size[0], "height": size[1] + margin, "scale": 1}
	b.call("Page.captureScreenshot", params{"captureBeyondViewport": true, "clip": clip}, &shot)
	return shot.Data
}
