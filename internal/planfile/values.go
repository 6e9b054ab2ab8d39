package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// unknownValue stands where a value is not known yet. No Go type can hold it, so asking for it fails.
const unknownValue = json.Number("1e999")

// UnknownError names an argument whose value is not known until apply.
type UnknownError struct{ Argument string }

func (e *UnknownError) Error() string { return e.Argument + " is not known until apply" }

// Value is a resource's attributes on one side of the plan.
type Value struct{ text []byte }

// Decode fills a struct as encoding/json does. If one of its fields is not known, the error is an *UnknownError.
func (v Value) Decode(into any) error {
	err := json.Unmarshal(v.text, into)
	if unfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && bytes.Contains(v.text, []byte(unknownValue)) {
		// An embedded struct is in the path under its Go name.
		path := slices.DeleteFunc(strings.Split(strings.ToLower(unfit.Field), "."), func(name string) bool {
			return !bytes.Contains(v.text, []byte(`"`+name+`":`))
		})
		return &UnknownError{strings.Join(path, ".")}
	}
	return err
}

// UnmarshalJSON keeps a part of a Value for later, known or not.
func (v *Value) UnmarshalJSON(text []byte) error {
	v.text = bytes.Clone(text)
	return nil
}

// String is the value's JSON, which is equal for two values that are known to the same extent.
func (v Value) String() string { return string(v.text) }

// Before is the resource as it is now.
func (r *Resource) Before() Value { return Value{r.Change.Before} }

// Follower says what an attribute will be that is not known yet, if the resource's known ones tell.
// An empty attribute stands for whichever the resource is usually referred to by.
// argument is the last name in the path of what refers to it.
type Follower func(argument string, r *Resource, attribute string) (value string, ok bool)

// After is the resource as planned. What the provider is yet to compute, and the configuration leaves out, is null.
// An unknown argument that only refers to what follow can tell has that value. follow may be nil.
func (r *Resource) After(follow Follower) Value {
	after, _ := decode(r.Change.After).(map[string]any)
	marks, _ := decode(r.Change.AfterUnknown).(map[string]any)
	if after == nil {
		after = map[string]any{}
	}
	var expressions map[string]any
	if block := r.configured(); block != nil {
		expressions, _ = decode(block.Expressions).(map[string]any)
	}
	filler{r, follow}.block(after, marks, expressions, true)
	text, _ := json.Marshal(after)
	return Value{text}
}

func decode(text json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // it is a part of what has been parsed, or absent
	return value
}

type filler struct {
	*Resource
	follow Follower
}

// block fills in the unknown values of one block. The JSON has no expressions for a dynamic block.
func (f filler) block(values, marks, expressions map[string]any, top bool) {
	for name, mark := range marks {
		nested, isBlocks := expressions[name].([]any)
		expression, _ := expressions[name].(map[string]any)
		_, isConstant := expression["constant_value"]
		switch {
		case expressions[name] == nil && mark == true && (top || expressions != nil || name == "catalog_id"):
		case isBlocks || expressions[name] == nil && mark != true:
			f.blocks(values, name, mark, nested)
		case isConstant:
			// All that is unknown in it is the provider's.
		default:
			var holes []func(any)
			lists := map[string]bool{}
			findHoles(values[name], mark, func(v any) { values[name] = v }, name, func(path string, set func(any)) {
				holes, lists[path] = append(holes, set), true
			})
			var known []string
			// Which value goes where cannot be told, and does not matter within one list.
			for path := range lists {
				if len(lists) == 1 && f.follow != nil {
					known = f.followed(referencesOf(expression), path[strings.LastIndex(path, ".")+1:], len(holes), mark == true)
				}
			}
			for i, set := range holes {
				if set(unknownValue); len(known) == len(holes) {
					set(known[i])
				}
			}
		}
	}
}

// blocks goes into the blocks of one name. Those of a set may be in another order than their expressions.
func (f filler) blocks(values map[string]any, name string, mark any, expressions []any) {
	marks, isList := mark.([]any)
	if !isList {
		// A whole block, or an attribute that is the provider's.
		if mark == true {
			values[name] = unknownValue
		}
		return
	}
	blocks, _ := values[name].([]any)
	for i := range min(len(marks), len(blocks)) {
		var own map[string]any
		if len(expressions) == 1 && len(blocks) == 1 {
			own, _ = expressions[0].(map[string]any)
		}
		inner, _ := marks[i].(map[string]any)
		if block, isBlock := blocks[i].(map[string]any); isBlock {
			f.block(block, inner, own, false)
		} else if marks[i] == true {
			blocks[i] = unknownValue
		}
	}
}

// findHoles calls found for each unknown in a value, with its path less the last index.
func findHoles(value, mark any, set func(any), path string, found func(path string, set func(any))) {
	switch marks := mark.(type) {
	case bool:
		if marks {
			found(path, set)
		}
	case []any:
		items, _ := value.([]any)
		for i := range min(len(marks), len(items)) {
			inner := path
			if marks[i] != true {
				inner = fmt.Sprint(path, "[", i)
			}
			findHoles(items[i], marks[i], func(v any) { items[i] = v }, inner, found)
		}
	case map[string]any:
		if members, isObject := value.(map[string]any); isObject {
			for name := range marks {
				findHoles(members[name], marks[name], func(v any) { members[name] = v }, path+"."+name, found)
			}
		}
	}
}

// Secrets lists the texts that are marked as sensitive on either side, also those that follow tells.
func (r *Resource) Secrets(follow Follower) (secrets []string) {
	var collect func(value, mark any)
	collect = func(value, mark any) {
		switch v := value.(type) {
		case string:
			if mark == true {
				secrets = append(secrets, v)
			}
		case []any:
			marks, _ := mark.([]any)
			for i, item := range v {
				if i < len(marks) {
					collect(item, marks[i])
				} else {
					collect(item, mark == true)
				}
			}
		case map[string]any:
			marks, _ := mark.(map[string]any)
			for _, name := range slices.Sorted(maps.Keys(v)) {
				if marks != nil {
					collect(v[name], marks[name])
				} else {
					collect(v[name], mark == true)
				}
			}
		}
	}
	if marks := r.Change.BeforeSensitive; bytes.Contains(marks, []byte("true")) {
		collect(decode(r.Change.Before), decode(marks))
	}
	if marks := r.Change.AfterSensitive; bytes.Contains(marks, []byte("true")) {
		collect(decode(r.After(follow).text), decode(marks))
	}
	return secrets
}
