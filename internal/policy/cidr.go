package policy

import (
	"cmp"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// worldShare is how much of the internet counts as all of it. No list of
// offices or vendors comes near a quarter, and half a world is no safer.
const worldShare = 0.25

// internet is one family's public address space.
type internet struct {
	name  string
	space netip.Prefix
}

var internets = [...]internet{{"IPv4", netip.MustParsePrefix("0.0.0.0/0")}, {"IPv6", netip.MustParsePrefix("2000::/3")}}

// share returns the part of the address space that prefixes cover together.
func (n internet) share(prefixes []netip.Prefix) float64 {
	prefixes = slices.DeleteFunc(slices.Clone(prefixes), func(p netip.Prefix) bool { return !p.Overlaps(n.space) })
	slices.SortFunc(prefixes, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	var (
		share   float64
		counted netip.Prefix
	)
	for _, prefix := range prefixes {
		// Prefixes nest or are apart, and in this order the outer comes first.
		if !counted.Contains(prefix.Addr()) {
			share, counted = share+math.Ldexp(1, n.space.Bits()-prefix.Bits()), prefix
		}
	}
	return min(share, 1)
}

// parsePrefixes is not decided if a value is unknown, or is no address.
func parsePrefixes(values []plan.Value) (prefixes []netip.Prefix, decided bool) {
	decided = true
	for _, v := range values {
		text := strings.TrimSpace(v.Text())
		if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix.Masked())
		} else if _, err := netip.ParseAddr(text); err != nil && !v.IsEmpty() {
			decided = false
		}
	}
	return prefixes, decided
}

func openToWorld(_ *check, values []plan.Value) ([]fault, bool) {
	prefixes, decided := parsePrefixes(values)
	var faults []fault
	for _, n := range internets {
		if share := n.share(prefixes); share >= worldShare {
			faults = append(faults, fault{name: n.name, reach: share, detail: "over " + n.name})
		}
	}
	return faults, decided
}

// openRange reads a firewall rule that gives its first and last IPv4 address.
func openRange(k *check, rules []plan.Value) ([]fault, bool) {
	var faults []fault
	for _, rule := range rules {
		var ends [2]float64
		for i := range ends {
			address, err := netip.ParseAddr(rule.Get(k.Of[i]).Text())
			if err != nil || !address.Is4() {
				return nil, false
			}
			ends[i] = float64(binary.BigEndian.Uint32(address.AsSlice()))
		}
		if share := math.Ldexp(ends[1]-ends[0]+1, -32); share >= worldShare {
			faults = append(faults, fault{reach: share})
		} else if ends[1] == 0 {
			faults = append(faults, fault{detail: "0.0.0.0 stands for all of Azure, whoever rents it"})
		}
	}
	return faults, true
}
