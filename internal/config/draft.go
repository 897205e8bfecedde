package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"
)

// Draft is what is known of a repository that has no rules yet.
type Draft struct {
	Branch string
	// Email and Key are those of whoever starts. Either may be missing.
	Email string
	Key   ssh.PublicKey
	// Authors are the addresses of recent commits, the newest first.
	Authors []string
	Units   []UnitEntry
	Drift   []DriftRule
	// Teams come from CODEOWNERS. RulesOwner and a unit's Owner name one, or are empty.
	Teams      []DraftTeam
	RulesOwner string
}

// firstTeam owns whatever no other team does.
const firstTeam = "platform"

// DraftTeam is the owners on one line of CODEOWNERS.
type DraftTeam struct {
	Name string
	// Owners are as written there, and Members the addresses that are known of them.
	Owners, Members []string
}

// AddTeam names a team after its owners, unless the draft has it already.
func (d *Draft) AddTeam(team DraftTeam) string {
	team.Owners = slices.Compact(slices.Sorted(slices.Values(team.Owners)))
	var words []string
	for _, owner := range team.Owners {
		words = append(words, personNames([]string{strings.ToLower(path.Base(strings.TrimPrefix(owner, "@")))})...)
	}
	base := strings.Join(words, "-or-")
	for n := 1; ; n++ {
		team.Name = strings.TrimSuffix(base+"-"+strconv.Itoa(n), "-1")
		i := slices.IndexFunc(d.Teams, func(other DraftTeam) bool { return other.Name == team.Name })
		if i < 0 && team.Name != OwnerTeam {
			d.Teams = append(d.Teams, team)
			return team.Name
		}
		if i >= 0 && slices.Equal(d.Teams[i].Owners, team.Owners) {
			return team.Name
		}
	}
}

// AddressOf returns the address of the one author whose own spells a login, or "".
func (d Draft) AddressOf(login string) string {
	people, _ := d.authors()
	people = slices.DeleteFunc(people, func(email string) bool {
		local, _, _ := strings.Cut(email, "@")
		return !strings.EqualFold(local[strings.LastIndexByte(local, '+')+1:], login)
	})
	if len(people) != 1 {
		return ""
	}
	return people[0]
}

// authors has whoever starts first.
func (d Draft) authors() (people, bots []string) {
	for _, email := range append([]string{strings.ToLower(d.Email)}, d.Authors...) {
		switch {
		case email == "" || slices.Contains(people, email):
		case len(people) > 0 && strings.Contains(email, "[bot]"):
			bots = append(bots, quote(email))
		default:
			people = append(people, email)
		}
	}
	return people, bots
}

// Starter is the name that whoever starts has in the rules.
func (d Draft) Starter() string {
	people, _ := d.authors()
	return personNames(people)[0]
}

// writeTeams puts whoever starts in every team, as nobody else has a key yet.
func (d Draft) writeTeams(b *bytes.Buffer, people, names []string) {
	b.WriteString("\n# Teams named security and data are also asked about changes in their field.\nteams:\n")
	if !slices.ContainsFunc(d.Teams, func(team DraftTeam) bool { return team.Name == firstTeam }) {
		fmt.Fprintf(b, "  %s: [%s]\n", firstTeam, quote(names[0]))
	}
	for _, team := range d.Teams {
		members, comment := []string{names[0]}, strings.Join(team.Owners, " ")+" in CODEOWNERS"
		for i, email := range people[1:] {
			if slices.Contains(team.Members, email) {
				members = append(members, names[i+1])
			}
		}
		if !slices.Contains(team.Members, people[0]) {
			comment += "; " + names[0] + " stands in until its members have keys"
		}
		fmt.Fprintf(b, "  %s: %s # %s\n", quote(team.Name), flow(members), comment)
	}
	fmt.Fprintf(b, "rules: {owner: %s} # who approves changes to this file\n", quote(cmp.Or(d.RulesOwner, firstTeam)))
}

// Render writes a first pandu.yaml. It needs an Email or an author.
func (d Draft) Render() []byte {
	people, bots := d.authors()
	alone := len(people) == 1
	for _, team := range d.Teams {
		for _, email := range team.Members {
			if !slices.Contains(people, email) {
				people = append(people, email)
			}
		}
	}

	var b bytes.Buffer
	fmt.Fprintf(&b, "version: 1\nbranch: %s # the protected branch: only it is applied\n\n", quote(d.Branch))
	b.WriteString("# Whoever writes or approves changes. To approve, they need an SSH public key.\npeople:\n")
	names := personNames(people)
	for i, email := range people {
		key := ""
		if i == 0 && d.Key != nil {
			key = quote(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(d.Key))))
		}
		fmt.Fprintf(&b, "  %s: {email: %s, keys: [%s]}\n", quote(names[i]), quote(email), key)
	}
	if len(bots) > 0 {
		fmt.Fprintf(&b, "bots: [%s]\n", strings.Join(bots, ", "))
	}
	d.writeTeams(&b, people, names)
	if alone {
		b.WriteString("selfApproval: true # for a team of one: remove it when a second person joins\n")
	}
	b.WriteString("\nenvironments:\n  dev: {}\n  staging: {}\n  prod: {production: true}\n")
	b.WriteString("\n# The first match wins, and a path may be a glob, such as infra/*/prod.\n")
	if len(d.Units) == 0 {
		b.WriteString("units: []\n")
		return b.Bytes()
	}
	b.WriteString("units:\n")
	for _, unit := range d.Units {
		writeEntry(&b, unit, slices.ContainsFunc(d.Units, func(other UnitEntry) bool {
			return other.Path == unit.Path && other.Kind != unit.Kind && unit.Kind == KindKube
		}))
	}
	if len(d.Drift) > 0 {
		b.WriteString("\n# Carried over from ignoreDifferences. The first match wins, and the default is alert.\ndrift:\n")
	}
	for _, rule := range d.Drift {
		fmt.Fprintf(&b, "  - {unit: %s, address: %s, field: %s, action: %s}\n", quote(rule.Unit), quote(rule.Address), quote(rule.Field), rule.Action)
	}
	return b.Bytes()
}

// writeEntry names a unit that shares its directory with one of another kind.
func writeEntry(b *bytes.Buffer, unit UnitEntry, shared bool) {
	fmt.Fprintf(b, "  - {path: %s, kind: %s, environment: %s, owner: %s", quote(unit.Path), unit.Kind,
		guessEnvironment(unit.Path+"/"+unit.Name+"/"+unit.Tofu.Workspace), quote(cmp.Or(unit.Owner, firstTeam)))
	switch {
	case unit.Name != "":
		b.WriteString(", name: " + quote(unit.Name))
	case unit.Path == RulesUnit:
		b.WriteString(", name: rules-unit")
	case shared:
		b.WriteString(", name: " + quote(unit.Path+"-"+string(unit.Kind)))
	}
	if unit.Critical {
		b.WriteString(", critical: true")
	}
	if unit.Writer != "" {
		b.WriteString(", writer: " + unit.Writer)
	}
	if len(unit.DependsOn) > 0 {
		b.WriteString(", dependsOn: " + flow(unit.DependsOn))
	}
	if kube := flow(unit.Kube); kube != "{}" {
		b.WriteString(",\n     kube: " + kube)
	}
	if len(unit.Reads) > 0 {
		b.WriteString(",\n     reads: " + flow(unit.Reads))
	}
	if tofu := flow(unit.Tofu); tofu != "{}" {
		b.WriteString(",\n     tofu: " + tofu)
	}
	b.WriteString("}\n")
}

// flow writes a value on one line. Its JSON keys are its YAML keys.
func flow[T Kube | Tofu | []string](value T) string {
	var node yaml.Node
	data, _ := json.Marshal(value) // None of the types can fail, and JSON is YAML.
	_ = yaml.Unmarshal(data, &node)
	return flowNode(node.Content[0])
}

func flowNode(node *yaml.Node) string {
	var parts []string
	switch node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, flowNode(pair[0])+": "+flowNode(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, flowNode(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		if node.ShortTag() == "!!str" {
			return quote(node.Value)
		}
		return node.Value
	}
}

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
	plainScalar     = regexp.MustCompile(`^[A-Za-z][\w./@+-]*$`)
	yamlKeyword     = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// guessEnvironment takes a unit for production unless its path plainly says otherwise.
func guessEnvironment(dir string) string {
	words := notAlphanumeric.Split(strings.ToLower(dir), -1)
	mentions := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	if mentions("prod", "production", "prd") {
		return "prod"
	}
	// Only the last word of a name counts against production: dev-portal is a service.
	words = nil
	for _, name := range strings.FieldsFunc(strings.ToLower(dir), func(r rune) bool { return r == '/' || r == '@' }) {
		parts := notAlphanumeric.Split(name, -1)
		words = append(words, parts[len(parts)-1])
	}
	switch {
	case mentions("staging", "stage", "stg", "qa", "uat"):
		return "staging"
	case mentions("dev", "development", "sandbox"):
		return "dev"
	}
	return "prod"
}

func personNames(emails []string) []string {
	names := make([]string, len(emails))
	for i, email := range emails {
		local, _, _ := strings.Cut(email, "@")
		base := strings.Trim(notAlphanumeric.ReplaceAllString(local[strings.LastIndexByte(local, '+')+1:], "-"), "-")
		if base == "" {
			base = "person"
		}
		names[i] = base
		for n := 2; slices.Contains(names[:i], names[i]); n++ {
			names[i] = base + "-" + strconv.Itoa(n)
		}
	}
	return names
}

func quote(text string) string {
	if plainScalar.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
