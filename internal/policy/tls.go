package policy

import "github.com/pandu-ops/pandu/internal/plan"

// tlsVersion finds the minor version in 1.2, TLS1_2, Tls12 or Policy-Min-TLS-1-2-2019-07.
var tlsVersion = lazyRegexp(`1[._-]?([0-3])`)

// tlsLowered takes a value with no version, such as Disabled, for the oldest.
// Leaving the field out gives the provider's default, which is no fault.
func tlsLowered(k *check, before, after []plan.Value) (bool, string) {
	minor := func(v plan.Value) string {
		if match := tlsVersion().FindStringSubmatch(v.Text()); match != nil {
			return match[1]
		}
		return "0"
	}
	for _, old := range before {
		for _, v := range after {
			if v.Text() != "" && minor(v) < minor(old) {
				return true, k.transition(before, after)
			}
		}
	}
	return false, ""
}
