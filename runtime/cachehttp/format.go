package cachehttp

import (
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A span is a duration that is rounded for people, and a number of seconds in JSON.
type span time.Duration

func (s span) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, time.Duration(s).Seconds(), 'f', -1, 64), nil
}

func (s span) String() string {
	const day = 24 * time.Hour
	two := func(d, large, small time.Duration, largeName, smallName string) string {
		text := fmt.Sprint(int64(d/large), largeName)
		if rest := int64(d % large / small); rest > 0 {
			text += fmt.Sprint(" ", rest, smallName)
		}
		return text
	}
	switch d := time.Duration(s); {
	case d <= 0:
		return "0 s"
	case d < time.Millisecond:
		return short(float64(d)/1e3) + " µs"
	case d < time.Second:
		return short(float64(d)/1e6) + " ms"
	case d.Round(time.Second) < time.Minute:
		return short(d.Seconds()) + " s"
	case d.Round(time.Second) < time.Hour:
		return two(d.Round(time.Second), time.Minute, time.Second, " min", " s")
	case d.Round(time.Minute) < day:
		return two(d.Round(time.Minute), time.Hour, time.Minute, " h", " min")
	default:
		return two(d.Round(time.Hour), day, time.Hour, " d", " h")
	}
}

// short keeps one decimal of a number under 10.
func short(x float64) string {
	if x < 10 {
		return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', 0, 64)
}

func count(n uint64) string {
	text := strconv.FormatUint(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func plural(n uint64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return count(n) + " " + many
}

func size(bytes int) string {
	x, units := float64(bytes), []string{" B", " KiB", " MiB", " GiB"}
	for ; x >= 1024 && len(units) > 1; units = units[1:] {
		x /= 1024
	}
	return short(x) + units[0]
}

// percent says 0% and 100% only where that is exact.
func percent(share float64) string {
	switch x := share * 100; {
	case x > 0 && x < 0.1:
		return "<0.1%"
	case x > 99 && x < 100:
		return strconv.FormatFloat(math.Floor(x*10)/10, 'f', -1, 64) + "%"
	default:
		return short(x) + "%"
	}
}

// href links to another view under the same path, whatever that is.
func href(name, value string) string { return "?" + name + "=" + url.QueryEscape(value) }

// sentence makes one of an error's text.
func sentence(text string) string {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "cachegen: "), ".")
	if text == "" {
		return ""
	}
	first, width := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[width:] + "."
}

// unescape undoes the escaping of a key's text.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
