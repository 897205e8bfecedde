package policy

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// These tests tell whether data is kept for less time.

// shortened compares the least duration on each side. None means the
// check's default, or else "for ever".
func shortened(k *check, before, after []plan.Value) (bool, string) {
	least := func(values []plan.Value, unreadable float64) float64 {
		lowest := math.Inf(1)
		for _, v := range values {
			if n, read := amount(cmp.Or(v.Text(), k.Default)); read {
				lowest = min(lowest, n)
			} else if v.Text() != "" {
				lowest = min(lowest, unreadable)
			}
		}
		return lowest
	}
	return least(after, 0) < least(before, math.Inf(1)), k.transition(before, after)
}

var (
	isoDuration = lazyRegexp(`^P(?:([\d.]+)Y)?(?:([\d.]+)M)?(?:([\d.]+)W)?(?:([\d.]+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?$`)
	unitSeconds = map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': day}
)

const day = 24 * 3600

// amount reads a bare number, or as seconds a duration such as 600s, 30d or PT5M.
func amount(text string) (n float64, read bool) {
	if text == "" {
		return 0, false
	}
	if parts := isoDuration().FindStringSubmatch(text); parts != nil {
		for i, unit := range []float64{365 * day, 30 * day, 7 * day, day, 3600, 60, 1} {
			count, _ := strconv.ParseFloat(parts[i+1], 64)
			n += count * unit
		}
		return n, true
	}
	unit := 1.0
	if seconds, named := unitSeconds[text[len(text)-1]]; named {
		text, unit = text[:len(text)-1], seconds
	}
	n, err := strconv.ParseFloat(text, 64)
	return n * unit, err == nil
}

// lifecycleRule is the settings of one rule, of any cloud, by their dotted paths.
type lifecycleRule map[string]string

var (
	// beside matches the settings that have no part in what a rule deletes.
	beside = lazyRegexp(`^(id|name)$|transition|tier|abort|delete_marker`)
	// threshold matches those that spare more as they grow.
	threshold = lazyRegexp(`(^|[._])(age|days|older_than|keep_count|num_newer_versions|newer_noncurrent_versions)($|_)`)
)

// deletesMore looks for a deleting rule that no old one covers, and for a
// keeping rule that no new one does.
func deletesMore(k *check, before, after []plan.Value) (bool, string) {
	old, current := lifecycleRules(before), lifecycleRules(after)
	for _, r := range current {
		if r.deletes() && !slices.ContainsFunc(old, r.sparesAsMuchAs) {
			return true, k.Field + " deletes more, or sooner"
		}
	}
	for _, r := range old {
		kept := slices.ContainsFunc(current, func(other lifecycleRule) bool { return other.sparesAsMuchAs(r) })
		if r["action"] == "KEEP" && !kept && slices.ContainsFunc(current, lifecycleRule.deletes) {
			return true, k.Field + " keeps less"
		}
	}
	return false, ""
}

func lifecycleRules(values []plan.Value) []lifecycleRule {
	var rules []lifecycleRule
	for _, v := range values {
		r := lifecycleRule{}
		r.read("", v)
		if r["status"] != "Disabled" && v.Get("enabled").Text() != "false" {
			rules = append(rules, r)
		}
	}
	return rules
}

func (r lifecycleRule) read(path string, v plan.Value) {
	switch {
	case beside().MatchString(path):
	case v.Kind() == plan.KindObject:
		for name, member := range v.Members() {
			r.read(strings.TrimPrefix(path+"."+name, "."), member)
		}
	case v.Kind() == plan.KindList:
		for _, item := range v.Items() {
			r.read(path, item)
		}
	case v.Kind() == plan.KindUnknown:
		// Providers fill in other settings by themselves.
		if threshold().MatchString(path) {
			r[path] = "unknown"
		}
	case !slices.Contains([]string{"", "0", "-1", "false", "ANY"}, v.Text()): // How providers write "not set".
		r[path] = strings.TrimSpace(r[path] + " " + v.Text())
	}
}

func (r lifecycleRule) deletes() bool {
	for path, text := range r {
		// A rule that is no block stands in for one that is not known yet.
		if path == "" || strings.HasPrefix(path, "action") && strings.EqualFold(text, "delete") ||
			strings.Contains(path, "expiration") || strings.Contains(path, "delete_after") {
			return true
		}
	}
	return false
}

// sparesAsMuchAs reports whether r is other, with thresholds that are no lower.
func (r lifecycleRule) sparesAsMuchAs(other lifecycleRule) bool {
	if !slices.Equal(slices.Sorted(maps.Keys(r)), slices.Sorted(maps.Keys(other))) {
		return false
	}
	for path, text := range r {
		own, read := amount(text)
		others, alsoRead := amount(other[path])
		if text != other[path] && (!read || !alsoRead || own < others || !threshold().MatchString(path)) {
			return false
		}
	}
	return true
}
