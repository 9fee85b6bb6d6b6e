package report

import (
	"context"
	"log/slog"
)

// What was running, for the text of a Panic.
const (
	inObserver = "Options.Observer"
	inLogger   = "the handler of Options.Logger"
	inError    = "the Error method of an error"
)

const hookPanicked = "a hook panicked; the call went on"

// tell gives e to the observer and the logger. A write reports its evictions before it makes them,
// so a panic that got out of here would lose them. It becomes a fault, which goes to the other hook.
func (c *Cache) tell(ctx context.Context, e Event) {
	panicked := c.observe(ctx, e)
	about := &table[e.Kind]
	if about.Level >= slog.LevelWarn {
		c.remember(ctx, e, about.Message)
	}
	if c.reporter.debug || about.Level > slog.LevelDebug {
		c.log(ctx, e, about.Message)
	}
	if panicked != nil { // after e, which may be a fault too and has first call on the rate limit
		c.log(ctx, c.countFault(panicked), hookPanicked)
	}
}

// observe calls the observer, if there is one, and returns its panic.
func (c *Cache) observe(ctx context.Context, e Event) error {
	if c.reporter.observer == nil {
		return nil
	}
	return Guard(inObserver, func() { c.reporter.observer(ctx, c.name, e) })
}

// log writes a line for e, unless the rate limit forbids it.
func (c *Cache) log(ctx context.Context, e Event, message string) {
	due := false
	c.kinds[e.Kind].logs.Do(func() { due = true })
	if !due { // the rest is outside the limiter's lock: a handler may block, or read a cached method
		return
	}
	about := &table[e.Kind]
	attrs := []slog.Attr{slog.String("event", about.Name)}
	if c.name != "" {
		attrs = append(attrs, slog.String("cache", c.name))
	}
	if key := c.subjectOf(ctx).String(); key != "" {
		attrs = append(attrs, slog.String("key", key))
	}
	attrs = append(attrs, slog.Uint64("total", c.Total(e.Kind)))
	if e.Duration > 0 {
		attrs = append(attrs, slog.Duration("took", e.Duration))
	}
	if e.Err != nil {
		text, panicked := c.errorText(e)
		c.loggingPanicked(ctx, panicked)
		attrs = append(attrs, slog.String("error", text))
	}
	c.loggingPanicked(ctx, Guard(inLogger, func() {
		c.reporter.logger.LogAttrs(ctx, about.Level, "cachegen: "+message, attrs...)
	}))
}

// Log writes a line that is no event, and too rare to need a rate limit.
func (r *Reporter) Log(ctx context.Context, level slog.Level, message string, attrs ...slog.Attr) {
	r.Manager.loggingPanicked(ctx, Guard(inLogger, func() { r.logger.LogAttrs(ctx, level, "cachegen: "+message, attrs...) }))
}

// Warn is Log for what a person should know of, though nothing has failed.
func (r *Reporter) Warn(ctx context.Context, message string, attrs ...slog.Attr) {
	r.Log(ctx, slog.LevelWarn, message, attrs...)
}

// loggingPanicked counts a panic, if there was one, and tells the observer. If that panics too, it
// is only counted, so that the two hooks cannot report each other for ever.
func (c *Cache) loggingPanicked(ctx context.Context, panicked error) {
	if panicked == nil {
		return
	}
	if again := c.observe(ctx, c.countFault(panicked)); again != nil {
		c.countFault(again)
	}
}

// countFault counts a panic, and returns the event for it.
func (c *Cache) countFault(panicked error) Event {
	c.kinds[Fault].count.Add(1)
	e := Event{Kind: Fault, Count: 1, Err: panicked}
	c.remember(context.Background(), e, hookPanicked)
	return e
}
