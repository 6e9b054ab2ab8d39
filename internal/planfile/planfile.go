// Package planfile reads the JSON that terraform show -json and tofu show -json print for a plan:
// https://developer.hashicorp.com/terraform/internals/json-format. It decodes a resource's
// values only when asked, so that a plan of hundreds of megabytes costs little more than its size.
package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest plan that is read, in bytes.
const MaxSize = 512 << 20

const howToMake = "make one with: terraform plan -out=tfplan && terraform show -json tfplan > plan.json"

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB; plan a part of the configuration with -target", MaxSize>>20)

// Plan is what a plan would do.
type Plan struct {
	Resources []*Resource `json:"resource_changes"`
	// Deferred are left to a later plan.
	Deferred []struct {
		Resource Resource `json:"resource_change"`
	} `json:"deferred_changes"`
	Actions []struct{ Address, Type string } `json:"action_invocations"`
	// Errored means that planning failed, and what is here is only a part.
	Errored bool

	configuration configuration
	variables     map[string]variable
	// instances holds the resources by their address without its last key.
	instances map[string][]*Resource
}

type variable struct{ Value json.RawMessage }

// present notes that a member is there, and keeps none of it.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// Read reads a plan. Its error says, after "it", what the input is instead.
func Read(file fs.File) (*Plan, error) {
	var text bytes.Buffer
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		if info.Size() > MaxSize {
			return nil, errTooLarge
		}
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	// PowerShell's > writes UTF-16, and other editors a byte order mark.
	if _, err := text.ReadFrom(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxSize+1)); err != nil {
		return nil, err
	}
	if text.Len() > MaxSize {
		return nil, errTooLarge
	}
	return parse(bytes.TrimSpace(text.Bytes()))
}

func parse(text []byte) (*Plan, error) {
	var wire struct {
		Plan
		FormatVersion string `json:"format_version"`
		Configuration configuration
		Variables     map[string]variable
		// A plan has the first, the output of show for a state the second, and a state file the third.
		PlannedValues   present `json:"planned_values"`
		Values, Lineage present
	}
	err := json.Unmarshal(text, &wire)
	syntax, _ := errors.AsType[*json.SyntaxError](err)
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	major, _, _ := strings.Cut(wire.FormatVersion, ".")
	switch {
	case len(text) == 0:
		return nil, errors.New("it is empty; " + howToMake)
	case bytes.HasPrefix(text, []byte("PK\x03\x04")):
		return nil, errors.New("it is a binary plan; turn it into JSON with: terraform show -json PLANFILE > plan.json")
	case bytes.HasPrefix(firstLine, []byte(`{"@level"`)):
		return nil, errors.New("it is the log of plan -json, not a plan; " + howToMake)
	case syntax != nil && syntax.Offset >= int64(len(text)) && text[0] == '{':
		return nil, fmt.Errorf("its JSON is cut off after %d bytes; run terraform show -json again", len(text))
	case syntax != nil:
		return nil, fmt.Errorf("it is not JSON (%w, at byte %d); %s", err, syntax.Offset, howToMake)
	case bool(wire.Values || wire.Lineage):
		return nil, errors.New("it is a state, not a plan; " + howToMake)
	case wire.FormatVersion != "" && major != "1":
		return nil, fmt.Errorf("it has format version %q, and this program reads 1.x; use a newer lakehouse, or Terraform 1.1 or later", wire.FormatVersion)
	case err != nil, wire.FormatVersion == "", !bool(wire.PlannedValues) && wire.Resources == nil, slices.Contains(wire.Resources, nil):
		return nil, errors.New("it is not a plan; " + howToMake)
	}
	p := &wire.Plan
	p.configuration, p.variables, p.instances = wire.Configuration, wire.Variables, map[string][]*Resource{}
	for _, r := range p.Resources {
		if r.plan = p; r.Deposed == "" {
			p.instances[r.block()] = append(p.instances[r.block()], r)
		}
	}
	return p, nil
}

// Resource is one instance, and what the plan does to it.
type Resource struct {
	Address, Mode, Type, Name string
	Module                    string `json:"module_address"`
	Index                     json.RawMessage
	// Deposed is set for an old object that a failed replacement has left.
	Deposed string
	Change  struct {
		Actions         []string
		Before, After   json.RawMessage
		AfterUnknown    json.RawMessage `json:"after_unknown"`
		BeforeSensitive json.RawMessage `json:"before_sensitive"`
		AfterSensitive  json.RawMessage `json:"after_sensitive"`
	}

	plan *Plan
}

// block is the address of the resource's block in its module's instance.
func (r *Resource) block() string {
	name := r.Type + "." + r.Name
	if r.Mode == "data" {
		name = "data." + name
	}
	return within(r.Module, name)
}

func within(module, name string) string { return strings.TrimPrefix(module+"."+name, ".") }

// Creates also holds for a replacement.
func (r *Resource) Creates() bool { return slices.Contains(r.Change.Actions, "create") }

// Deletes also holds for a replacement.
func (r *Resource) Deletes() bool { return slices.Contains(r.Change.Actions, "delete") }

// Updates means a change in place.
func (r *Resource) Updates() bool { return slices.Contains(r.Change.Actions, "update") }

// CreatesFirst means a replacement under create_before_destroy.
func (r *Resource) CreatesFirst() bool { return r.Deletes() && r.Change.Actions[0] == "create" }

// Changes reports whether anything is done to the object. One that is only read, imported or forgotten stays as it is.
func (r *Resource) Changes() bool { return r.Creates() || r.Deletes() || r.Updates() }
