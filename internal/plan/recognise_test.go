package plan

import (
	"strings"
	"testing"
)

func shownOf(text string) string {
	p := &Plan{Changes: []Change{{Address: "a.b", Action: Create, After: Object(Member{Key: "note", Value: String(text)})}}}
	p.Conceal(nil)
	return p.Changes[0].After.Describe()
}

func TestWhatLooksLikeASecretIsMasked(t *testing.T) {
	// The samples are put together here, so that no scanner takes this file for a leak.
	tail := "CANARY" + strings.Repeat("7", 30)
	for _, text := range []string{
		"id " + "AKIA" + tail[:16],
		"Bearer eyJhbGciOiJub25lIn0." + tail + ".c2ln",
		"AIza" + tail,
		"curl -H 'Authorization: Bearer " + tail + "' example.com",
		`{"authorization": "basic ` + tail + `=="}`,
		"Bearer " + tail,
		"app --db-password " + tail + " --port 1",
		"app --token 'a b " + tail + "'",
		`{"command": ["app", "--db-password",` + "\n" + `"` + tail + `"]}`,
		"args:\n- --api-key\n- " + tail,
		"ya29." + tail,
		"glpat-" + tail,
		"https://hooks.slack.com/services/T0/B0/" + tail,
		"https://example.webhook.office.com/webhookb2/" + tail,
		"https://example.blob.core.windows.net/c?sv=1&sig=" + tail,
		"amqps://app:" + tail + "@example.com/",
		"AccountName=a;AccountKey=" + tail + ";EndpointSuffix=e",
		"Endpoint=sb://example.com/;SharedAccessKey=" + tail,
		"Server=db;Uid=app;Pwd=" + tail + ";",
		"jdbc:mysql://db/shop?user=app&password=" + tail,
	} {
		if shown := shownOf(text); strings.Contains(shown, "CANARY") {
			t.Errorf("got %s", shown)
		}
	}
}

func TestLookalikesStayInView(t *testing.T) {
	for _, text := range []string{
		"Basic monitoring for instances", "Authorization: Bearer $API_TOKEN", "app --password-file /srv/credentials", "psql --no-password inventory",
		"app --password --verbose-output",
		"ASIA-PACIFIC-REGION1", "eyJsb2dMZXZlbCI6ImRlYnVnIiwicmVwbGljYXMiOjMsIngiOjF9", "PWD=/home/app/current/release",
		"https://hooks.slack.com/services/${SLACK_WEBHOOK_PATH}", "https://example.com/docs?page=getting-started-guide", "AROAEXAMPLEROLEID1234",
	} {
		if shown := shownOf(text); !strings.Contains(shown, text) {
			t.Errorf("%s: got %s", text, shown)
		}
	}
}

func TestOnlySomeOfWhatIsMaskedIsCertainlyACredential(t *testing.T) {
	tail := "CANARY" + strings.Repeat("7", 30)
	for text, want := range map[string]int{
		"https://hooks.slack.com/services/" + tail: 1,
		"AccountName=a;AccountKey=" + tail:         1,
		"eyJhbGciOiJub25lIn0." + tail + ".c2ln":    1,
		"AKIA" + tail[:16]:                         0,
		"https://example.com/maps?key=" + tail:     0,
	} {
		if got := Credentials(text); len(got) != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestANeighbourNamesASecret(t *testing.T) {
	for text, masked := range map[string]bool{
		`{"args": ["--db-password", "CANARY"]}`:                true,
		`{"args": ["--db-name", "CANARY"]}`:                    false,
		`{"name": "/db/password", "insecure_value": "CANARY"}`: true,
		`{"name": "/db/host", "insecure_value": "CANARY"}`:     false,
	} {
		after, err := ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		p := &Plan{Changes: []Change{{Address: "a.b", Action: Create, After: after}}}
		if p.Conceal(nil); p.Changes[0].After.HoldsSecret() != masked {
			t.Errorf("%s: want masked to be %t", text, masked)
		}
	}
}
