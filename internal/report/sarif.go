package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/policy"
)

// The part of SARIF 2.1.0 that pandu writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		Version        string      `json:"version"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Properties   map[string]string `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Logical []sarifName `json:"logicalLocations,omitempty"`
	}
	sarifName struct {
		Name string `json:"fullyQualifiedName"`
		Kind string `json:"kind"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = map[policy.Effect]string{policy.EffectBlock: "error", policy.EffectApprove: "warning", policy.EffectWarn: "note"}

// WriteSARIF writes the findings for a code-scanning service. One that has no
// place in the source is put on its plan's file.
func (r Review) WriteSARIF(w io.Writer, version string) error {
	invocation := sarifInvocation{ExecutionSuccessful: len(r.Errors) == 0}
	for _, d := range r.Errors {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"error", sarifMessage(d.Error())})
	}
	run := sarifRun{Invocations: []sarifInvocation{invocation}, Results: []sarifResult{}}
	rules := []sarifRule{}
	for _, p := range r.Plans {
		for _, f := range p.Verdict.Findings {
			index := slices.IndexFunc(rules, func(rule sarifRule) bool { return rule.ID == f.Rule })
			if index < 0 {
				index, rules = len(rules), append(rules, sarifRule{f.Rule, sarifText{string(f.Class) + ": " + strings.ReplaceAll(f.Rule, "-", " ")}})
			}
			run.Results = append(run.Results, sarifResultOf(f, index, cmp.Or(f.File, p.Path)))
		}
	}
	run.Tool.Driver = sarifDriver{Name: "pandu", Version: version, InformationURI: "https://github.com/pandu-ops/pandu", Rules: rules}
	return WriteJSON(w, sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func sarifResultOf(f policy.Finding, ruleIndex int, file string) sarifResult {
	var location sarifLocation
	location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(file), max(f.Line, 1)
	text := f.Message + " Fix: " + f.Fix
	if f.Address != "" {
		location.Logical, text = []sarifName{{f.Address, "resource"}}, f.Address+": "+text
	}
	fingerprint := sha256.Sum256([]byte(strings.Join([]string{f.Rule, f.Address, f.Field}, "\x00")))
	return sarifResult{
		RuleID: f.Rule, RuleIndex: ruleIndex, Level: sarifLevels[f.Effect], Message: sarifMessage(text), Locations: []sarifLocation{location},
		Fingerprints: map[string]string{"pandu/v1": hex.EncodeToString(fingerprint[:])},
		Properties:   map[string]string{"class": string(f.Class), "effect": string(f.Effect)},
	}
}

// In a message, square brackets make a link and braces a placeholder.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func sarifMessage(text string) sarifText { return sarifText{sarifEscapes.Replace(text)} }

func fileURI(file string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
