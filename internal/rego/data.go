package rego

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/pandu-ops/pandu/internal/diag"
)

// IsData reports whether a file may hold data for policies.
func IsData(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name))
}

// loadData merges files into data, as conftest's --data does. It takes
// only the keys that a policy names, so that test fixtures cannot clash.
func (s *Set) loadData() error {
	s.data = map[string]any{}
	wanted, all := s.dataKeys()
	if len(wanted) == 0 && !all {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		mount := s.mountOf(name)
		if !IsData(name) || len(mount) > 0 && !all && !wanted[mount[0]] {
			continue
		}
		if len(s.Files[name]) > MaxFileBytes {
			return tooLarge(name)
		}
		documents, err := decodeDocuments(name, s.Files[name])
		if err != nil {
			return err
		}
		for _, document := range documents {
			for _, key := range slices.Backward(mount) {
				document = map[string]any{key: document}
			}
			members, _ := document.(map[string]any)
			maps.DeleteFunc(members, func(key string, _ any) bool { return !all && !wanted[key] })
			if clash := merge(s.data, members); clash != "" {
				return diag.At(name, 0, "bad-policy-data", fmt.Sprintf("It sets data%s, which another data file sets too.", clash), "Keep it in one file.")
			}
		}
	}
	return nil
}

// mountOf returns the directories between a file and the nearest root.
func (s *Set) mountOf(name string) []string {
	var mount []string
	for dir := path.Dir(name); !slices.Contains(s.Roots, name) && !slices.Contains(s.Roots, dir); dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return nil
		}
		mount = slices.Insert(mount, 0, path.Base(dir))
	}
	return mount
}

// dataKeys finds the top-level keys of data that no package accounts for.
func (s *Set) dataKeys() (keys map[string]bool, all bool) {
	keys = map[string]bool{}
	for _, module := range s.compiler.Modules {
		for _, defined := range module.Rules {
			ast.WalkRefs(defined, func(ref ast.Ref) bool {
				if !ref.HasPrefix(ast.DefaultRootRef) || len(s.compiler.GetRulesForVirtualDocument(ref.GroundPrefix())) > 0 {
					return false
				}
				if key, isName := ref[min(1, len(ref)-1)].Value.(ast.String); isName {
					keys[string(key)] = true
				} else {
					all = true
				}
				return false
			})
		}
	}
	delete(keys, "conftest")
	return keys, all
}

// merge returns the path of a value that both have, if there is one.
func merge(into, from map[string]any) (clash string) {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		had, taken := into[key]
		if !taken {
			into[key] = from[key]
			continue
		}
		inner, wasMap := had.(map[string]any)
		more, isMap := from[key].(map[string]any)
		if !wasMap || !isMap {
			return "." + key
		}
		if clash := merge(inner, more); clash != "" {
			return "." + key + clash
		}
	}
	return ""
}
