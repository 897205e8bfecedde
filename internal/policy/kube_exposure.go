package policy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// exposed reports whether a Service can be reached from outside the cluster.
func exposed(service plan.Value) bool {
	spec := field{Value: service}.at("spec")
	return spec.at("type").mayBe("LoadBalancer") || spec.at("type").mayBe("NodePort") || !spec.at("externalIPs").IsEmpty()
}

func (in *inspection) loadBalancer() {
	spec := in.root.at("spec")
	if !spec.at("type").mayBe("LoadBalancer") || in.internalLoadBalancer() {
		return
	}
	sources, sourcesKnown := in.sourceRanges()
	for _, port := range spec.at("ports").items() {
		protocol := strings.ToLower(cmp.Or(port.Get("protocol").Text(), "tcp"))
		var openings []opening
		// A database is no safer for being published on another port.
		for _, name := range []string{"port", "targetPort"} {
			if number, whole := port.Get(name).Int(); whole {
				openings = append(openings, opening{protocol, number, number, sources, true, sourcesKnown})
			}
		}
		found, decided := exposures(openings)
		if at := port.at("port"); !decided || at.opaque() || (len(found) > 0 && spec.at("type").opaque()) {
			in.flag("admin-port-exposed", at, "").undecided = true
			continue
		}
		for _, e := range found {
			fault := e.fault()
			flagged := in.flag("admin-port-exposed", port.at("port"), fault.detail)
			flagged.name, flagged.reach = fault.name, fault.reach
		}
	}
}

func (in *inspection) internalLoadBalancer() bool {
	for key, value := range in.root.at("metadata.annotations").Members() {
		if builtIn.matches("internal-load-balancer", key+"="+strings.ToLower(value.Text())) {
			return true
		}
	}
	address, err := netip.ParseAddr(in.root.at("spec.loadBalancerIP").Text())
	return err == nil && address.IsPrivate()
}

// sourceRanges returns who may connect: with none set, everyone.
func (in *inspection) sourceRanges() (prefixes []netip.Prefix, decided bool) {
	ranges := in.root.at("spec.loadBalancerSourceRanges").Items()
	if len(ranges) == 0 {
		annotation := in.root.at("metadata.annotations").Get("service.beta.kubernetes.io/load-balancer-source-ranges")
		if !annotation.Known() {
			return nil, false
		}
		for text := range strings.SplitSeq(annotation.Text(), ",") {
			ranges = append(ranges, plan.String(strings.TrimSpace(text)))
		}
	}
	if ranges = slices.DeleteFunc(ranges, plan.Value.IsEmpty); len(ranges) == 0 {
		return []netip.Prefix{internets[0].space}, true
	}
	return parsePrefixes(ranges)
}
