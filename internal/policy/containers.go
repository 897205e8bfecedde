package policy

import "github.com/pandu-ops/pandu/internal/plan"

// definedContainers reads container definitions that are written as JSON, as ECS and Batch take them.
func definedContainers(documents []plan.Value) (containers []plan.Value, decided bool) {
	decided = true
	for _, text := range documents {
		if !text.IsEmpty() {
			document, err := plan.ParseJSON([]byte(text.Text()))
			containers, decided = append(containers, document.Items()...), decided && err == nil
		}
	}
	return containers, decided
}

func privilegedContainers(_ *check, documents []plan.Value) ([]fault, bool) {
	containers, decided := definedContainers(documents)
	var faults []fault
	for _, container := range containers {
		if name := container.Get("name").Text(); container.Get("privileged").Text() == "true" {
			faults = append(faults, fault{name: name, detail: name})
		}
	}
	return faults, decided
}

func mutableContainers(k *check, documents []plan.Value) ([]fault, bool) {
	containers, decided := definedContainers(documents)
	images := make([]plan.Value, len(containers))
	for i, container := range containers {
		images[i] = container.Get("image")
	}
	faults, _ := mutableImages(k, images)
	return faults, decided
}

func mutableImages(_ *check, images []plan.Value) ([]fault, bool) {
	var faults []fault
	for _, image := range images {
		if name := image.Text(); name != "" && isMutable(name) {
			faults = append(faults, fault{name: name, detail: name})
		}
	}
	return faults, true
}
