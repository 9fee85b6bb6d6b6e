package cacheprom_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cacheprom"
)

// scraped holds the values of each label, by the name of a series.
type scraped map[string]map[string][]string

// scrape returns the series of a real manager, with the labels that Prometheus adds.
func scrape(t *testing.T) scraped {
	m, err := cache.New(cache.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	if _, err := manual.NewCachedUserRepo(database{}, m); err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(cacheprom.NewCollector(m))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	all := scraped{}
	for _, family := range families {
		labels := map[string][]string{"job": {"shop"}, "instance": {"shop-1"}}
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = append(labels[label.GetName()], label.GetValue())
			}
		}
		if name := family.GetName(); family.GetMetric()[0].GetSummary() != nil {
			all[name+"_count"], all[name+"_sum"] = labels, labels
		} else {
			all[name] = labels
		}
	}
	return all
}

var (
	selector  = regexp.MustCompile(`(rate\(|increase\()?(cachegen_\w+)(?:\{(.*?)\})?`)
	matcher   = regexp.MustCompile(`(\w+)(=~|!~|!=|=)"(.*?)"`)
	grouping  = regexp.MustCompile(`by \((.*?)\)`)
	inText    = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	isCounter = regexp.MustCompile(`_(total|count|sum)$`)
)

// faults lists what a query, or a text that shows its labels, asks for in vain.
func (all scraped) faults(query, text string) (faults []string) {
	selectors := selector.FindAllStringSubmatch(query, -1)
	if len(selectors) == 0 {
		return []string{"it names no metric"}
	}
	var wanted []string
	for _, by := range grouping.FindAllStringSubmatch(query, -1) {
		wanted = append(wanted, strings.Split(by[1], ", ")...)
	}
	grouped := slices.Clone(wanted)
	for _, shown := range inText.FindAllStringSubmatch(text, -1) {
		if wanted = append(wanted, shown[1]); strings.HasPrefix(query, "sum") || strings.HasPrefix(query, "max") {
			if !slices.Contains(grouped, shown[1]) {
				faults = append(faults, "it does not keep the label "+shown[1])
			}
		}
	}
	for _, s := range selectors {
		name, labels := s[2], all[s[2]]
		if labels == nil {
			faults = append(faults, "there is no metric "+name)
			continue
		}
		if isCounter.MatchString(name) != (s[1] != "") && !strings.HasPrefix(query, "label_values") {
			faults = append(faults, name+" needs rate or increase if it is a counter, and only then")
		}
		for _, label := range wanted {
			if labels[label] == nil {
				faults = append(faults, fmt.Sprintf("%s has no label %s", name, label))
			}
		}
		for _, m := range matcher.FindAllStringSubmatch(s[3], -1) {
			for pattern := range strings.SplitSeq(m[3], "|") {
				if strings.HasPrefix(pattern, "$") {
					pattern = ".*" // a variable of the dashboard
				}
				if !slices.ContainsFunc(labels[m[1]], regexp.MustCompile("^"+pattern+"$").MatchString) {
					faults = append(faults, fmt.Sprintf("%s never has %s=%q", name, m[1], pattern))
				}
			}
		}
	}
	return faults
}

func deployed(t *testing.T, name string) []byte {
	data, err := os.ReadFile("../../deploy/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAlertRulesUseRealMetrics(t *testing.T) {
	all, rules := scrape(t), strings.Split(string(deployed(t, "alerts.yml")), "- alert: ")[1:]
	if len(rules) == 0 {
		t.Fatal("found no rules")
	}
	for _, rule := range rules {
		name, _, _ := strings.Cut(rule, "\n")
		_, query, _ := strings.Cut(rule, "expr: ")
		query, text, _ := strings.Cut(query, "\n")
		for _, fault := range all.faults(query, text) {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

func TestEachAlertLinksToItsSectionOfTheRunbook(t *testing.T) {
	runbook := string(deployed(t, "../docs/runbook.md"))
	for _, rule := range strings.Split(string(deployed(t, "alerts.yml")), "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		row := regexp.MustCompile(`\((#[\w-]+)\) \|.*` + "`" + name + "`").FindStringSubmatch(runbook)
		if row == nil || !strings.Contains(rule, "/docs/runbook.md"+row[1]+"\n") {
			t.Errorf("%s has no runbook_url that agrees with the runbook's table", name)
		}
	}
}

func TestDashboardUsesRealMetrics(t *testing.T) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal(deployed(t, "dashboard.json"), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("found %d panels: %v", len(dashboard.Panels), err)
	}
	all := scrape(t)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			for _, fault := range all.faults(variable.Query, "{{"+variable.Name+"}}") {
				t.Errorf("the variable %s: %s", variable.Name, fault)
			}
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("%s has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			for _, fault := range all.faults(target.Expr, target.LegendFormat) {
				t.Errorf("%s: %s", panel.Title, fault)
			}
		}
	}
}

func TestWrongQueriesAreFound(t *testing.T) {
	all := scrape(t)
	for query, text := range map[string]string{
		`up == 0`:                                                               "",
		`rate(cachegen_hits_total[5m])`:                                         "",
		`cachegen_faults_total > 0`:                                             "",
		`rate(cachegen_feed_backlog[5m])`:                                       "",
		`rate(cachegen_load_duration_seconds_bucket[5m])`:                       "",
		`sum by (tier) (rate(cachegen_reads_total[5m]))`:                        "",
		`rate(cachegen_reads_total{reason="miss"}[5m])`:                         "",
		`rate(cachegen_not_stored_total{reason=~"too_large|not_encoded"}[15m])`: "",
		`cachegen_breaker_open == 1`:                                            "{{ $labels.cache }}",
		`sum by (job) (rate(cachegen_busy_total[5m]))`:                          "{{cache}}",
	} {
		if len(all.faults(query, text)) == 0 {
			t.Errorf("found nothing wrong with %s %s", query, text)
		}
	}
}
