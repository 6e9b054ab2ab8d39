package planfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

type configuration struct {
	Providers map[string]struct {
		Alias       string
		Expressions map[string]json.RawMessage
	} `json:"provider_config"`
	Root module `json:"root_module"`
}

type module struct {
	Resources []*block
	Calls     map[string]*call `json:"module_calls"`
	Outputs   map[string]struct{ Expression expression }

	byAddress map[string]*block
}

type block struct {
	Address      string
	Provider     string `json:"provider_config_key"`
	Expressions  json.RawMessage
	ForEach      expression `json:"for_each_expression"`
	Provisioners []present
}

type call struct {
	Expressions map[string]expression
	ForEach     expression `json:"for_each_expression"`
	Module      module
}

type expression struct {
	References []string
	Constant   json.RawMessage `json:"constant_value"`
}

func referencesOf(decoded map[string]any) (e expression) {
	references, _ := decoded["references"].([]any)
	for _, reference := range references {
		text, _ := reference.(string)
		e.References = append(e.References, text)
	}
	return e
}

const keyPattern = `(?:\[("(?:[^"\\]|\\.)*"|\d+)\])?`

var (
	moduleStep = regexp.MustCompile(`module\.([^.\[]+)` + keyPattern)
	// reference has a kind, a name, a key and an attribute.
	reference = regexp.MustCompile(`^((?:data\.)?[^.\[]+)\.([^.\[]+)` + keyPattern + `(?:\.([^.\[]+))?`)
)

// scope is where an expression is evaluated: in one instance of a module, for one instance of a block.
type scope struct {
	plan    *Plan
	address string
	module  *module
	// call and parent are nil in the root module.
	call    *call
	parent  *scope
	key     string
	forEach expression
}

func (p *Plan) scopeOf(address string) *scope {
	s := &scope{plan: p, module: &p.configuration.Root}
	for _, step := range moduleStep.FindAllStringSubmatch(address, -1) {
		c := s.module.Calls[step[1]]
		if c == nil {
			return nil
		}
		s.key, s.forEach = step[2], c.ForEach
		s = &scope{plan: p, address: within(s.address, step[0]), module: &c.Module, call: c, parent: s}
	}
	return s
}

// configured is nil for a resource that has been taken out of the configuration.
func (r *Resource) configured() *block {
	s := r.plan.scopeOf(r.Module)
	if s == nil {
		return nil
	}
	if s.module.byAddress == nil {
		s.module.byAddress = map[string]*block{}
		for _, b := range s.module.Resources {
			if b != nil {
				s.module.byAddress[b.Address] = b
			}
		}
	}
	return s.module.byAddress[strings.TrimPrefix(r.block(), r.Module+".")]
}

// HasProvisioner reports whether the resource's block has one.
func (r *Resource) HasProvisioner() bool {
	b := r.configured()
	return b != nil && len(b.Provisioners) > 0
}

// Provider is what the configuration says of where a resource's provider works.
type Provider struct {
	// Key is equal for the resources of one provider configuration.
	Key string
	// Region is empty unless it is written out, or is a variable.
	Region string
	// OwnIdentity marks an aliased provider with credentials of its own.
	OwnIdentity bool
}

// Provider is zero if the resource is no longer configured.
func (r *Resource) Provider() (p Provider) {
	b := r.configured()
	if b == nil {
		return p
	}
	config := r.plan.configuration.Providers[b.Provider]
	p.Key = b.Provider
	var region expression
	_ = json.Unmarshal(config.Expressions["region"], &region)
	if len(region.References) == 1 {
		region.Constant = r.plan.variables[strings.TrimPrefix(region.References[0], "var.")].Value
	}
	_ = json.Unmarshal(region.Constant, &p.Region)
	p.OwnIdentity = config.Alias != "" && slices.ContainsFunc(
		[]string{"assume_role", "assume_role_with_web_identity", "profile", "access_key"},
		func(name string) bool { return config.Expressions[name] != nil })
	return p
}

// followed lists the values of the unknown attributes that an expression refers to.
// It is empty if one of them cannot be told, or they are more than most. single means that it has one value, and not a collection.
func (f filler) followed(e expression, argument string, most int, single bool) []string {
	s, b := f.plan.scopeOf(f.Module), f.configured()
	// A local is not in the JSON, and a single value may be that one's.
	if b == nil || single && slices.ContainsFunc(e.References, func(text string) bool { return strings.HasPrefix(text, "local.") }) {
		return nil
	}
	s.key, s.forEach = string(f.Index), b.ForEach
	var values []string
	ok := s.eachUnknown(e, "", false, func(r *Resource, attribute string) bool {
		value, ok := f.follow(argument, r, attribute)
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		return ok && len(values) <= most
	})
	if !ok {
		return nil
	}
	return values
}

// eachUnknown visits the unknown attributes behind an expression, through variables, outputs and each.value, until visit
// returns false. attribute is what is taken of a whole resource, and keyed says that the scope's key chooses its instance.
func (s *scope) eachUnknown(e expression, attribute string, keyed bool, visit func(*Resource, string) bool) bool {
	keyed = keyed || slices.ContainsFunc(e.References, func(text string) bool {
		return text == "each.key" || text == "count.index" || text == "each.value" && s.valuesAreKeys()
	})
	for _, text := range e.References {
		// Each reference is followed by what it is a part of.
		parts := reference.FindStringSubmatch(text)
		if parts == nil || slices.ContainsFunc(e.References, func(other string) bool {
			return strings.HasPrefix(other, text+".") || strings.HasPrefix(other, text+"[")
		}) {
			continue
		}
		kind, name, key, taken := parts[1], parts[2], parts[3], cmp.Or(parts[4], attribute)
		if key == "" && keyed {
			key = s.key
		}
		var ok bool
		switch {
		case kind == "var":
			ok = s.parent == nil || s.parent.eachUnknown(s.call.Expressions[name], taken, false, visit)
		case kind == "each" && name == "value":
			ok = (&scope{plan: s.plan, address: s.address, module: s.module, call: s.call, parent: s.parent, key: s.key}).
				eachUnknown(s.forEach, taken, true, visit)
		case kind == "module":
			address, output, ofOutput := within(s.address, "module."+name), parts[4], attribute
			if parts[3] != "" || output == "" && key != "" {
				address += "[" + key + "]"
			}
			if output == "" {
				output, ofOutput = attribute, ""
			}
			inner := s.plan.scopeOf(address)
			ok = inner != nil && output != "" && inner.eachUnknown(inner.module.Outputs[output].Expression, ofOutput, false, visit)
		default:
			ok = visitInstances(s.plan.instances[within(s.address, kind+"."+name)], key, taken, visit)
		}
		if !ok {
			return false
		}
	}
	return true
}

// valuesAreKeys reports whether for_each is evidently a set: one that is written out, or is made of a root variable's list.
func (s *scope) valuesAreKeys() bool {
	if len(s.forEach.References) == 1 && s.parent == nil {
		return bytes.HasPrefix(s.plan.variables[strings.TrimPrefix(s.forEach.References[0], "var.")].Value, []byte("["))
	}
	return len(s.forEach.References) == 0 && s.forEach.Constant == nil
}

// visitInstances visits the instance with that key or, if there is none, all.
func visitInstances(instances []*Resource, key, attribute string, visit func(*Resource, string) bool) bool {
	if i := slices.IndexFunc(instances, func(r *Resource) bool { return key != "" && string(r.Index) == key }); i >= 0 {
		instances = instances[i : i+1]
	}
	for _, r := range instances {
		var marks map[string]json.RawMessage
		_ = json.Unmarshal(r.Change.AfterUnknown, &marks)
		unknown := marks[attribute]
		if attribute == "" {
			unknown = r.Change.AfterUnknown
		}
		if bytes.Contains(unknown, []byte("true")) && !visit(r, attribute) {
			return false
		}
	}
	return true
}
