package codec

import (
	"math"
	"testing"
	"time"
)

func TestTimesComeBackIdentical(t *testing.T) {
	now := time.Now().Round(0)
	for _, at := range []time.Time{
		{}, now, now.UTC(), now.In(paris), now.In(time.FixedZone("", 3600)), time.Unix(math.MaxInt64, 0).UTC(), time.Unix(math.MinInt64, 0).UTC(),
	} {
		if got := copyOf(t, at); got != at { // == also compares the *Location
			t.Errorf("got %#v, want %#v", got, at)
		}
	}
	for _, loc := range []*time.Location{nil, time.UTC, time.Local, paris} {
		if got := copyOf(t, loc); got != loc {
			t.Errorf("got %v, want %v", got, loc)
		}
	}
}

func TestEachTimeOfAListKeepsItsZone(t *testing.T) {
	var times []time.Time
	cet, east, west := time.FixedZone("CET", 3600), time.FixedZone("", 7200), time.FixedZone("", -7200)
	for _, loc := range []*time.Location{paris, paris, cet, must(time.LoadLocation("CET")), east, east, west, time.UTC, west, paris} {
		times = append(times, time.Date(2024, 1, 1, 0, 0, 0, 0, loc))
	}
	for i, got := range copyOf(t, times) {
		wantEqual(t, got.Location().String(), times[i].Location().String())
		wantEqual(t, got.AddDate(0, 6, 0).String(), times[i].AddDate(0, 6, 0).String())
	}
}

func forgetZones() {
	zones.mu.Lock()
	defer zones.mu.Unlock()
	clear(zones.known)
}

func TestAnotherProcessGetsTheZoneRules(t *testing.T) {
	defer forgetZones()
	c := must(Binary[time.Time]())
	for _, loc := range []*time.Location{
		paris, must(time.LoadLocation("CET")), time.FixedZone("CET", 3600), must(time.LoadLocation("Etc/GMT+5")), time.FixedZone("odd", -1),
	} {
		winter := time.Date(2024, 1, 1, 0, 0, 0, 0, loc)
		data := encode(t, c, winter)
		forgetZones()
		got := must(c.Decode(data))
		wantEqual(t, got.Location().String(), loc.String())
		wantEqual(t, got.AddDate(0, 6, 0).String(), winter.AddDate(0, 6, 0).String())
	}
}

func TestAnotherLocalKeepsInstantAndOffset(t *testing.T) {
	defer func(saved *time.Location) { time.Local = saved }(time.Local)
	c := must(Binary[time.Time]())
	time.Local = paris
	data := encode(t, c, time.Unix(1_720_000_000, 0))
	time.Local = time.FixedZone("elsewhere", -3600)
	wantEqual(t, must(c.Decode(data)).Format(time.RFC3339), "2024-07-03T11:46:40+02:00")
}

func TestUnknownZoneIsAnError(t *testing.T) {
	_, err := must(Binary[time.Time]()).Decode(string(make([]byte, instantSize)) + "\x03\x00\x07" + secret)
	wantError(t, err, "time/tzdata")
}
