package policy

import (
	"slices"
	"strings"
)

func (in *inspection) role() {
	for _, rule := range in.root.at("rules").items() {
		if !rule.at("resourceNames").IsEmpty() {
			continue
		}
		possible, certain := true, true
		for _, name := range []string{"apiGroups", "resources", "verbs"} {
			items := rule.at(name).items()
			possible = possible && slices.ContainsFunc(items, func(item field) bool { return item.mayBe("*") })
			certain = certain && slices.ContainsFunc(items, func(item field) bool { return item.Text() == "*" })
		}
		if possible {
			found := in.flag("wildcard-role", rule, "")
			if found.undecided = !certain; !certain {
				found.name = "undecided"
			}
		}
	}
}

func (in *inspection) binding() {
	kind, role := in.root.at("roleRef.kind"), in.root.at("roleRef.name")
	switch {
	case role.IsEmpty():
		in.flag("invalid-field", role, "roleRef names no role")
	case in.kind.noun == "ClusterRoleBinding" && kind.Text() == "Role":
		in.flag("invalid-field", kind, "it can refer only to a ClusterRole")
	}
	for _, subject := range in.root.at("subjects").items() {
		who := strings.TrimPrefix(subject.Get("namespace").Text()+"/"+subject.Get("name").Text(), "/")
		who = subject.Get("kind").Text() + " " + who
		if kind.Text() != "Role" && role.mayBe("cluster-admin") {
			found := in.flag("cluster-admin-binding", role, "to "+who)
			found.name, found.undecided = role.Text()+" "+who, role.opaque()
		}
		if in.kind.noun == "ClusterRoleBinding" && subject.Get("kind").Text() == "ServiceAccount" && subject.Get("namespace").IsEmpty() {
			in.flag("invalid-field", subject, "a ServiceAccount subject needs a namespace")
		}
	}
}
