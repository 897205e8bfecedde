package policy

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/pandu-ops/pandu/internal/plan"
)

const testIngress = "ingress"

type service struct {
	protocol string
	port     int64
	name     string
}

// adminServices are those that give control of a machine, or direct access to
// its data. Ports that public sites commonly use are left out.
var adminServices = []service{
	{"tcp", 22, "SSH"}, {"tcp", 3389, "RDP"}, {"tcp", 5432, "PostgreSQL"}, {"tcp", 3306, "MySQL"},
	{"tcp", 23, "Telnet"}, {"tcp", 135, "Windows RPC"}, {"tcp", 139, "NetBIOS"}, {"tcp", 445, "SMB"},
	{"tcp", 1433, "SQL Server"}, {"tcp", 1521, "Oracle"}, {"tcp", 2049, "NFS"}, {"tcp", 2181, "ZooKeeper"},
	{"tcp", 2375, "Docker"}, {"tcp", 2376, "Docker"}, {"tcp", 2379, "etcd"}, {"tcp", 2380, "etcd"},
	{"tcp", 2483, "Oracle"}, {"tcp", 2484, "Oracle"}, {"tcp", 5439, "Redshift"}, {"tcp", 5900, "VNC"},
	{"tcp", 5984, "CouchDB"}, {"tcp", 5985, "WinRM"}, {"tcp", 5986, "WinRM"}, {"tcp", 6379, "Redis"},
	{"tcp", 6443, "Kubernetes API"}, {"tcp", 7199, "Cassandra JMX"}, {"tcp", 8182, "Neptune"}, {"tcp", 9042, "Cassandra"},
	{"tcp", 9092, "Kafka"}, {"tcp", 9200, "Elasticsearch"}, {"tcp", 9300, "Elasticsearch"}, {"tcp", 10250, "kubelet"},
	{"tcp", 11211, "Memcached"}, {"tcp", 26257, "CockroachDB"}, {"tcp", 27017, "MongoDB"}, {"tcp", 27018, "MongoDB"},
	{"udp", 161, "SNMP"}, {"udp", 1434, "SQL Server Browser"}, {"udp", 2049, "NFS"}, {"udp", 3389, "RDP"}, {"udp", 11211, "Memcached"},
}

const anyProtocol = "all"

var protocolNames = map[string]string{"-1": anyProtocol, "*": anyProtocol, "any": anyProtocol, "6": "tcp", "17": "udp"}

// opening is what one rule lets in. A protocol or port that is not known is
// taken at its widest.
type opening struct {
	protocol                 string
	from, to                 int64
	sources                  []netip.Prefix
	portsKnown, sourcesKnown bool
}

func (o opening) admits(s service) bool {
	return (o.protocol == anyProtocol || o.protocol == s.protocol) && o.from <= s.port && s.port <= o.to
}

// exposure is an admin service that the world can reach.
type exposure struct {
	service  service
	internet internet
	share    float64
}

func (e exposure) fault() fault {
	detail := fmt.Sprintf("%d (%s)", e.service.port, e.service.name)
	if e.internet.space.Addr().Is6() {
		detail += " over IPv6"
	}
	return fault{name: e.service.protocol + " " + detail, detail: detail, reach: e.share}
}

// exposures is not decided if what is unknown could open an admin port.
func exposures(openings []opening) (found []exposure, decided bool) {
	decided = true
	for _, s := range adminServices {
		var certain, possible []netip.Prefix
		for _, o := range openings {
			if !o.admits(s) {
				continue
			}
			decided = decided && o.sourcesKnown
			if possible = append(possible, o.sources...); o.portsKnown {
				certain = append(certain, o.sources...)
			}
		}
		if len(possible) == 0 {
			continue
		}
		for _, n := range internets {
			if share := n.share(certain); share >= worldShare {
				found = append(found, exposure{s, n, share})
			} else if len(possible) > len(certain) && n.share(possible) >= worldShare {
				decided = false
			}
		}
	}
	return found, decided
}

func openAdminPorts(k *check, rules []plan.Value) ([]fault, bool) {
	var openings []opening
	for _, rule := range rules {
		if !rule.IsZero() {
			openings = append(openings, k.Ingress.read(rule)...)
		}
	}
	found, decided := exposures(openings)
	faults := make([]fault, len(found))
	for i, e := range found {
		faults[i] = e.fault()
	}
	return faults, decided
}

// ingressPools adds up the stand-alone rules that a plan writes to each
// firewall, none of which may reach the world by itself.
type ingressPools struct {
	openings map[string][]opening
	exposed  map[string][]exposure
}

// narrowShare is too little of the internet to blame a rule for what its pool opens.
const narrowShare = 1.0 / 128

func (o opening) broadIn(n internet) bool { return n.share(o.sources) >= narrowShare }

func (p *ingressPools) add(firewall string, c *plan.Change, t *resourceType) {
	for i := range t.Checks {
		k := &t.Checks[i]
		if k.Ingress == nil || k.Field != "" {
			continue
		}
		if applies, certain := k.appliesTo(c.After, c); applies && certain {
			if p.openings == nil {
				p.openings, p.exposed = map[string][]opening{}, map[string][]exposure{}
			}
			p.openings[firewall] = append(p.openings[firewall], k.Ingress.read(c.After)...)
		}
	}
}

// completedBy returns the faults of a firewall in which one rule has a part.
func (p *ingressPools) completedBy(firewall string, o opening) []fault {
	if len(p.openings[firewall]) < 2 || !o.portsKnown || !slices.ContainsFunc(internets[:], o.broadIn) {
		return nil
	}
	if _, summed := p.exposed[firewall]; !summed {
		p.exposed[firewall], _ = exposures(p.openings[firewall])
	}
	var faults []fault
	for _, e := range p.exposed[firewall] {
		if o.admits(e.service) && o.broadIn(e.internet) {
			f := e.fault()
			f.detail = "together with other rules of this plan"
			faults = append(faults, f)
		}
	}
	return faults
}
