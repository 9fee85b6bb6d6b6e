// Package browser tests the page of runtime/cachehttp in headless Chromium. It is a module of its own,
// so that no user's go.mod gets a browser's driver.
//
// To keep a screenshot of each view, and to make the README's picture again, which takes two minutes:
//
//	go test -run EveryView -shots /tmp/shots
//	go test -run Picture -picture ../../docs/page.png
package browser

//go:generate go tool cachegen
