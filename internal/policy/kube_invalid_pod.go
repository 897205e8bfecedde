package policy

import (
	"math"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

func (in *inspection) validPod() {
	template := in.template()
	spec, isTemplate := template.at("spec"), template.path != ""
	in.validFields(in.root, "object-fields")
	in.validFields(spec, "pod-fields")
	in.validFields(spec.at("securityContext"), "pod-security-fields")
	if isTemplate {
		in.validMetadata(template.at("metadata"))
	}
	for _, label := range spec.at("nodeSelector").members() {
		in.validString(label)
	}
	if containers := spec.at("containers"); containers.Known() && len(containers.items()) == 0 {
		in.flag("invalid-field", containers, "it has no list of containers")
	}
	names := map[string]bool{}
	for _, container := range containersOf(spec) {
		name := container.at("name")
		if name.IsEmpty() || (names[name.Text()] && name.Known()) {
			in.flag("invalid-field", name, "each container needs a name of its own")
		}
		names[name.Text()] = true
		in.validContainer(container)
		// A webhook may add volumes to a pod before it is validated.
		if isTemplate {
			in.validMounts(container, spec)
		}
	}
}

var quantity = lazyRegexp(`^[+-]?[0-9.]*([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]+)?$`)

func (in *inspection) validContainer(container field) {
	in.validName(container.at("name"), labelName)
	in.validFields(container, "container-fields")
	in.validFields(container.at("securityContext"), "container-security-fields")
	in.validFields(container.at("resources"), "resources-fields")
	in.validChoice(container.at("imagePullPolicy"), "Always", "IfNotPresent", "Never")
	if image := container.at("image"); image.IsEmpty() {
		in.flag("invalid-field", image, "container "+container.Get("name").Text()+" has no image")
	}
	for _, word := range append(container.at("command").items(), container.at("args").items()...) {
		in.validString(word)
	}
	for _, variable := range container.at("env").items() {
		if value := variable.at("value"); in.validString(value) && !value.IsEmpty() && !variable.Get("valueFrom").IsZero() {
			in.flag("invalid-field", variable, "a variable cannot have both value and valueFrom")
		}
	}
	for _, port := range container.at("ports").items() {
		in.validNumber(port.at("containerPort"), 1, highestPort)
	}
	for _, section := range []string{"resources.requests", "resources.limits"} {
		for _, amount := range container.at(section).members() {
			if !amount.unsettled() && !quantity().MatchString(strings.TrimSpace(amount.Text())) {
				in.flag("invalid-field", amount, amount.Text()+" is no quantity, as 500m and 512Mi are")
			}
		}
	}
}

func (in *inspection) validMounts(container, spec field) {
	for _, mount := range container.at("volumeMounts").items() {
		name := mount.at("name")
		isNamed := func(volume field) bool { return volume.at("name").mayBe(name.Text()) }
		isClaimed := func(claim field) bool { return isNamed(claim.at("metadata")) }
		if !name.unsettled() && !slices.ContainsFunc(spec.at("volumes").items(), isNamed) &&
			!slices.ContainsFunc(in.root.at("spec.volumeClaimTemplates").items(), isClaimed) {
			in.flag("invalid-field", name, "there is no volume "+name.Text()+" to mount")
		}
	}
}

func (in *inspection) validController() {
	in.validFields(in.root.at("spec"), "controller-fields")
	in.validNumber(in.root.at("spec.replicas"), 0, math.MaxInt32)
	in.validChoice(in.template().at("spec.restartPolicy"), "Always")
	if selector := in.root.at("spec.selector"); selector.at("matchLabels").IsEmpty() && selector.at("matchExpressions").IsEmpty() {
		in.flag("invalid-field", selector, "it has no selector with matchLabels or matchExpressions")
	}
}

// validRollout passes over a Rollout that takes its pods from a Deployment.
func (in *inspection) validRollout() {
	if in.root.at("spec.workloadRef").IsZero() {
		in.validPod()
		in.validSelector()
	}
}

func (in *inspection) validSelector() {
	selector, labels := in.root.at("spec.selector"), in.template().at("metadata.labels")
	for key, wanted := range selector.at("matchLabels").members() {
		if label := labels.member(key); in.validString(wanted) && !wanted.unsettled() && !label.unsettled() && label.Text() != wanted.Text() {
			in.flag("selector-mismatch", wanted, "the template lacks the label "+key+"="+wanted.Text())
		}
	}
	for _, expression := range selector.at("matchExpressions").items() {
		key, values := expression.at("key"), expression.at("values").items()
		label := labels.member(key.Text())
		if key.unsettled() || label.unsettled() || slices.ContainsFunc(values, field.unsettled) {
			continue
		}
		among := slices.ContainsFunc(values, func(value field) bool { return value.Equal(label.Value) })
		holds := map[string]bool{"In": among, "NotIn": !among, "Exists": !label.IsZero(), "DoesNotExist": label.IsZero()}
		if matched, known := holds[expression.Get("operator").Text()]; known && !matched {
			in.flag("selector-mismatch", key, "the template fails the test of the label "+key.Text())
		}
	}
}

func (in *inspection) validJob() {
	policy := in.template().at("spec.restartPolicy")
	if policy.IsEmpty() {
		in.flag("invalid-field", policy, "its pods need the restartPolicy Never or OnFailure")
	}
	in.validChoice(policy, "Never", "OnFailure")
}

func (in *inspection) validSchedule() {
	const cronFields = 5
	schedule := in.root.at("spec.schedule")
	text := schedule.Text()
	if !schedule.unsettled() && (schedule.Kind() != plan.KindString || (!strings.ContainsAny(text, "@=") && len(strings.Fields(text)) != cronFields)) {
		in.flag("invalid-field", schedule, "a schedule has five fields, or is a word such as @daily")
	}
}
