package planjson

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// declaration is what matters of a resource's block in the configuration.
type declaration struct {
	provisioners []string
	// constant names the attributes that are set to a constant, and computed the rest.
	constant, computed []string
}

// configModule reads the module whose addresses start with prefix, and returns
// the names of its sensitive variables.
func (d *document) configModule(prefix string) (sensitiveVariables []string) {
	d.fields(func(key string) {
		switch key {
		case "resources":
			d.in.Array(func() { d.configResource(prefix) })
		case "module_calls":
			d.fields(func(name string) { d.moduleCall(prefix + "module." + name + ".") })
		case "variables":
			for name, variable := range d.value().Members() {
				if isSensitive(variable) {
					sensitiveVariables = append(sensitiveVariables, name)
					d.secrets.Learn(name, variable.Get("default").MarkSensitive())
				}
			}
		case "outputs":
			for name, output := range d.value().Members() {
				if isSensitive(output) {
					d.sensitiveOutputs[prefix+name] = true
					d.secrets.Learn(name, output.Get("expression").Get("constant_value").MarkSensitive())
				}
			}
		default:
			d.in.Skip()
		}
	})
	return sensitiveVariables
}

func (d *document) moduleCall(prefix string) {
	var (
		arguments plan.Value
		sensitive []string
	)
	d.fields(func(key string) {
		switch key {
		case "expressions":
			arguments = d.value()
		case "module":
			sensitive = d.configModule(prefix)
		default:
			d.in.Skip()
		}
	})
	for _, name := range sensitive {
		d.secrets.Learn(name, arguments.Get(name).Get("constant_value").MarkSensitive())
	}
}

func (d *document) configResource(prefix string) {
	var (
		address  string
		declared declaration
	)
	d.fields(func(key string) {
		switch key {
		case "address":
			address = prefix + d.text()
		case "provisioners":
			for _, provisioner := range d.value().Items() {
				declared.provisioners = append(declared.provisioners, provisioner.Get("type").Text())
			}
		case "expressions":
			d.block("", &declared)
		default:
			d.in.Skip()
		}
	})
	// Of a repeated block, an attribute is constant only if it is so in each.
	slices.Sort(declared.constant)
	slices.Sort(declared.computed)
	declared.constant = slices.DeleteFunc(slices.Compact(declared.constant), func(name string) bool {
		_, computed := slices.BinarySearch(declared.computed, name)
		return computed
	})
	declared.provisioners = append(declared.provisioners, d.declared[address].provisioners...)
	d.declared[address] = declared
}

// block reads a block's expressions. A list is a nested block, repeated.
func (d *document) block(prefix string, declared *declaration) {
	d.fields(func(name string) {
		switch d.in.Peek() {
		case '[':
			d.in.Array(func() { d.block(prefix+name+".", declared) })
		case '{':
			names, unset := &declared.computed, false
			d.field("constant_value", func() { names, unset = &declared.constant, d.in.Peek() == 'n'; d.in.Skip() })
			if !unset {
				*names = append(*names, prefix+name)
			}
		default:
			d.in.Skip()
		}
	})
}

// pending lists the unknown attributes that come from the configuration. Where
// that is missing, an attribute that was known and no longer is must count.
func pending(c *plan.Change, declared declaration, found bool) []string {
	var names []string
	if !found && c.Action == plan.Update {
		for name, value := range c.After.Members() {
			if value.HoldsUnknown() {
				names = append(names, name)
			}
		}
	}
	for _, name := range declared.computed {
		if attribute, _, _ := strings.Cut(name, "."); c.After.Get(attribute).HoldsUnknown() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// literal lists the sensitive attributes that are written out in the configuration.
func literal(c *plan.Change, declared declaration) []string {
	var names []string
	for _, name := range declared.constant {
		// A write-only attribute has no value in the plan to be marked.
		if isSensitiveAt(c.After, name) || (strings.HasSuffix(name, "_wo") && !c.After.IsZero()) {
			names = append(names, name)
		}
	}
	return names
}

func isSensitiveAt(v plan.Value, field string) bool {
	if !v.HoldsSecret() {
		return false
	}
	name, rest, nested := strings.Cut(field, ".")
	if !nested {
		return v.Get(name).IsSensitive()
	}
	return slices.ContainsFunc(v.Get(name).Items(), func(item plan.Value) bool { return isSensitiveAt(item, rest) })
}

// configAddress drops the instance keys from an address.
func configAddress(address string) string {
	if !strings.Contains(address, "[") {
		return address
	}
	var (
		out             strings.Builder
		inKey, inQuotes bool
	)
	for i := 0; i < len(address); i++ {
		switch c := address[i]; {
		case inQuotes && c == '\\':
			i++
		case inKey && c == '"':
			inQuotes = !inQuotes
		case inQuotes:
		case c == '[' || c == ']':
			inKey = c == '['
		case !inKey:
			out.WriteByte(c)
		}
	}
	return out.String()
}
