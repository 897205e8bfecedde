package config

import (
	"strings"
	"testing"
	"time"
)

func TestNextWindow(t *testing.T) {
	office := Window{Days: []string{"mon-thu"}, From: "09:00", To: "16:00", Timezone: "Europe/Berlin"}
	night := Window{Days: []string{"Saturday"}, From: "22:00", To: "04:00"}
	for name, tc := range map[string]struct {
		windows   []Window
		now, want string
	}{
		"no windows":              {nil, "2027-03-26T12:00:00Z", "2027-03-26T12:00:00Z"},
		"inside":                  {[]Window{office}, "2027-03-25T14:59:00Z", "2027-03-25T14:59:00Z"},
		"over the clocks' change": {[]Window{office}, "2027-03-25T15:00:00Z", "2027-03-29T07:00:00Z"},
		"past midnight":           {[]Window{night}, "2027-03-28T03:00:00Z", "2027-03-28T03:00:00Z"},
		"the sooner of two":       {[]Window{office, night}, "2027-03-26T12:00:00Z", "2027-03-27T22:00:00Z"},
		"days that wrap":          {[]Window{{Days: []string{"sat-mon"}}}, "2027-03-29T23:59:00Z", "2027-03-29T23:59:00Z"},
	} {
		now, _ := time.Parse(time.RFC3339, tc.now)
		if got := (Environment{Windows: tc.windows}).NextWindow(now).UTC().Format(time.RFC3339); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestBadRiskKeysAreRefused(t *testing.T) {
	const base = "version: 1\npeople: {dev1: {email: dev1@example.com}}\nteams: {platform: [dev1]}\nrules: {owner: platform}\n"
	for text, want := range map[string]string{
		"environments: {prod: {windows: [{days: [mo]}]}}":          "not all days",
		"environments: {prod: {windows: [{from: 9am}]}}":           "not a time of day",
		"environments: {prod: {windows: [{timezone: Mars/Base}]}}": "not a time zone",
		"risk: {paths: [{path: modules, require: {platform: 2}}]}": "quorum-unreachable",
		"risk: {paths: [{require: {platform: 1}}]}":                "path",
		"checklists: {iamm: [Check it]}":                           `Did you mean "iam"`,
		"policy: {data: [../elsewhere]}":                           "outside-checkout",
	} {
		if _, err := Parse([]byte(base + text)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "pandu.yaml:5") {
			t.Errorf("%s: got %v, want %q on line 5", text, err, want)
		}
	}
}
