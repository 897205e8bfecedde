package policy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// ingressFields names the attributes of a firewall rule.
type ingressFields struct {
	// Each is the block that holds the protocol and ports, where a rule has several.
	Each     string `yaml:"each"`
	Protocol string `yaml:"protocol"`
	// From and To hold numbers; Ports hold texts such as 22, 20-30 and *.
	From    string   `yaml:"from"`
	To      string   `yaml:"to"`
	Ports   []string `yaml:"ports"`
	Sources []string `yaml:"sources"`
	// Named says that a source may be a name, such as Internet or VirtualNetwork.
	Named bool `yaml:"named"`
	// Unless gives the values, in any case, of a rule that lets nothing in.
	Unless map[string]string `yaml:"unless"`
}

func (f *ingressFields) read(rule plan.Value) []opening {
	certain := true
	for attribute, value := range f.Unless {
		if strings.EqualFold(rule.Get(attribute).Text(), value) {
			return nil
		}
		certain = certain && rule.Get(attribute).Known()
	}
	sources, sourcesKnown := parsePrefixes(f.sources(rule))
	var openings []opening
	for _, block := range selectField(rule, f.Each) {
		if block.IsZero() {
			continue
		}
		protocol := strings.ToLower(block.Get(f.Protocol).Text())
		if name, numbered := protocolNames[protocol]; numbered {
			protocol = name
		}
		for _, o := range f.portRanges(block, protocol) {
			o.protocol, o.sources, o.sourcesKnown = protocol, sources, sourcesKnown
			if o.portsKnown = o.portsKnown && certain && protocol != ""; protocol == "" {
				o.protocol = anyProtocol
			}
			openings = append(openings, o)
		}
	}
	return openings
}

func (f *ingressFields) sources(rule plan.Value) []plan.Value {
	var sources []plan.Value
	for _, attribute := range f.Sources {
		for _, source := range selectField(rule, attribute) {
			switch name := strings.ToLower(source.Text()); {
			case f.Named && slices.Contains([]string{"*", "any", "internet", "0.0.0.0", "/0"}, name):
				sources = append(sources, plan.String("0.0.0.0/0"), plan.String("::/0"))
			case f.Named && name != "" && name[0] >= 'a' && !strings.Contains(name, ":"):
			default:
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// portRanges returns openings with only their ports set.
func (f *ingressFields) portRanges(block plan.Value, protocol string) []opening {
	every := opening{to: math.MaxUint16, portsKnown: true}
	if len(f.Ports) == 0 {
		// Where ports are numbers, they mean nothing beside "every protocol".
		if protocol == anyProtocol {
			return []opening{every}
		}
		from, to := block.Get(f.From), block.Get(f.To)
		o := opening{to: every.to, portsKnown: from.Known() && to.Known()}
		o.from, _ = from.Int()
		if last, hasLast := to.Int(); hasLast && last >= 0 {
			o.to = last
		}
		return []opening{o}
	}
	var ranges []opening
	for _, attribute := range f.Ports {
		for _, ports := range block.Get(attribute).Items() {
			if !ports.IsEmpty() {
				for text := range strings.SplitSeq(ports.Text(), ",") {
					ranges = append(ranges, parsePortRange(text))
				}
			}
		}
	}
	if len(ranges) == 0 {
		return []opening{every}
	}
	return ranges
}

func parsePortRange(text string) opening {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.ParseInt(strings.TrimSpace(first), 10, 64)
	to, toErr := strconv.ParseInt(strings.TrimSpace(last), 10, 64)
	if fromErr != nil || toErr != nil {
		return opening{to: math.MaxUint16, portsKnown: text == "*"}
	}
	return opening{from: from, to: to, portsKnown: true}
}
