package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// This file judges what a workload's pods may do, and what they run.

func (in *inspection) template() field { return in.root.at(in.kind.Template) }

func containersOf(spec field) []field {
	return slices.Concat(spec.at("initContainers").items(), spec.at("containers").items(), spec.at("ephemeralContainers").items())
}

func (in *inspection) pod() {
	spec := in.template().at("spec")
	for _, name := range []string{"hostNetwork", "hostPID", "hostIPC"} {
		if setting := spec.at(name); setting.mayBe("true") {
			in.flag("host-access", setting, name+" is true")
		}
	}
	containers := containersOf(spec)
	for _, volume := range spec.at("volumes").items() {
		in.hostPath(volume, containers)
	}
	for key, profile := range in.template().at("metadata.annotations").members() {
		if strings.HasPrefix(key, "container.apparmor.security.beta.kubernetes.io/") && profile.mayBe("unconfined") {
			in.flag("container-privileges", profile, "AppArmor is unconfined")
		}
	}
	in.securityContext(spec.at("securityContext"), "the pod")
	for _, container := range containers {
		who := "container " + container.at("name").Text()
		in.securityContext(container.at("securityContext"), who)
		for _, port := range container.at("ports").items() {
			if host := port.at("hostPort"); !host.IsZero() && host.Text() != "0" {
				in.flag("host-access", host, who+" takes the host port "+host.Text()).name = container.key + " port " + host.Text()
			}
		}
		if image := container.at("image"); !image.unsettled() && isMutable(image.Text()) {
			in.flag("mutable-image", image, image.Text())
		}
		in.environment(container)
	}
}

func (in *inspection) hostPath(volume field, containers []field) {
	if volume.at("hostPath").IsZero() {
		return
	}
	path := volume.at("hostPath.path")
	found := in.flag("host-access", path, "it mounts the host path "+path.Text())
	found.name = "hostPath " + path.Text()
	// Each further mount reaches further, and a writable one further still.
	for _, container := range containers {
		for _, mount := range container.at("volumeMounts").items() {
			if mount.Get("name").Equal(volume.Get("name")) {
				if found.reach++; mount.Get("readOnly").Text() != "true" {
					found.reach++
				}
			}
		}
	}
}

func (in *inspection) hostVolume() {
	if path := in.root.at("spec.hostPath.path"); !path.IsZero() {
		in.flag("host-access", path, "it is the host path "+path.Text())
	}
}

// privileges are the settings of a security context, a pod's or a container's, that grant one.
var privileges = []struct{ path, value, effect string }{
	{"privileged", "true", "is privileged"},
	{"allowPrivilegeEscalation", "true", "may escalate its privileges"},
	{"runAsUser", "0", "runs as root"},
	{"procMount", "Unmasked", "sees all of /proc"},
	{"seccompProfile.type", "Unconfined", "has no seccomp profile"},
	{"appArmorProfile.type", "Unconfined", "has no AppArmor profile"},
	{"seLinuxOptions.type", "spc_t", "is not confined by SELinux"},
	{"seLinuxOptions.type", "unconfined_t", "is not confined by SELinux"},
	{"windowsOptions.hostProcess", "true", "is a host process"},
}

func (in *inspection) securityContext(context field, who string) {
	if context.IsZero() {
		return
	}
	for _, privilege := range privileges {
		if setting := context.at(privilege.path); setting.mayBe(privilege.value) {
			in.flag("container-privileges", setting, who+" "+privilege.effect)
		}
	}
	for _, added := range context.at("capabilities.add").items() {
		name := strings.TrimPrefix(strings.ToUpper(added.Text()), "CAP_")
		if !slices.Contains(builtIn.list("baseline-capabilities"), name) {
			in.flag("container-privileges", added, who+" adds the capability "+name)
		}
	}
}

func isMutable(image string) bool {
	// Istio's injector puts its own image in place of "auto".
	if image = strings.TrimSpace(image); image == "" || image == "auto" || strings.Contains(image, "@") {
		return false
	}
	// A colon before the last slash is a registry's port.
	_, tag, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	return tag == "" || tag == "latest"
}

func (in *inspection) podSecurity() {
	const label = "pod-security.kubernetes.io/enforce"
	// An unlabelled namespace has the cluster's default, which is privileged unless configured.
	levels := []string{"privileged", "", "baseline", "restricted"}
	now, was := in.root.at("metadata.labels").member(label), in.previous.at("metadata.labels").member(label)
	switch level := slices.Index(levels, now.Text()); {
	case now.mayBe("privileged"):
		in.flag("pod-security-loosened", now, "it enforces the level privileged")
	case level < 0 && !now.unsettled():
		in.flag("invalid-field", now, "the level must be privileged, baseline or restricted")
	case was.Text() != "" && level < slices.Index(levels, was.Text()):
		in.flag("pod-security-loosened", now, fmt.Sprintf("it no longer enforces the level %s", was.Text()))
	}
}

const migrationMark = "pandu.dev/migration"

// migration returns the field that shows a migration would run, or "".
func (o object) migration() (path, detail string) {
	root := field{Value: o.After}
	suspended := func(job plan.Value) bool { return job.Get("spec").Get("suspend").Text() == "true" }
	starts := o.Action == plan.Create || o.Action == plan.Replace || suspended(o.Before)
	if o.Action != plan.Invoke && (!o.kind.Runs || !starts || suspended(o.After)) {
		return "", ""
	}
	for _, section := range []string{"metadata.annotations", "metadata.labels"} {
		if mark := root.at(section).member(migrationMark); !mark.IsZero() && mark.Text() != "false" {
			return mark.path, "it is marked " + migrationMark
		}
	}
	// A migration's ServiceAccount or ConfigMap is often a hook of the same name.
	if !o.kind.Runs {
		return "", ""
	}
	for _, named := range append([]field{root.at("metadata")}, root.at(o.kind.Template).at("spec.containers").items()...) {
		if name := named.at("name"); builtIn.matches("migration-names", name.Text()) {
			return name.path, "the name " + name.Text() + " says so"
		}
	}
	return "", ""
}
