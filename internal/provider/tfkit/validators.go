package tfkit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// maxElements is the most elements that a list or set checked by [Each] takes.
const maxElements = 5000

// Undescribed is embedded by a validator. The framework asks each for a
// description, which neither Terraform nor the docs show.
type Undescribed struct{}

func (Undescribed) Description(context.Context) string         { return "" }
func (Undescribed) MarkdownDescription(context.Context) string { return "" }

// Checked validates a string with a domain package's check, whose error says
// what to write instead. Terraform validates again once an unknown value is known.
func Checked(check func(string) error) []validator.String {
	return []validator.String{stringCheck{check: check}}
}

// Parsed is [Checked] for a parser.
func Parsed[T any](parse func(string) (T, error)) []validator.String { return Checked(Parses(parse)) }

// Parses makes a check of a parser.
func Parses[T any](parse func(string) (T, error)) func(string) error {
	return func(s string) error {
		_, err := parse(s)
		return err
	}
}

type stringCheck struct {
	Undescribed
	check func(string) error
}

func (c stringCheck) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if !IsSet(req.ConfigValue) {
		return
	}
	if err := c.check(req.ConfigValue.ValueString()); err != nil {
		ReportTo(&resp.Diagnostics).At(req.Path).Invalid(err)
	}
}

// Each validates every known element of a set or list of strings.
type Each struct {
	Undescribed
	// Fewest is 1 if the collection may not be empty.
	Fewest int
	Check  func(string) error
}

func (e Each) ValidateSet(_ context.Context, req validator.SetRequest, resp *validator.SetResponse) {
	if !IsSet(req.ConfigValue) {
		return
	}
	if err := e.check(req.ConfigValue.Elements()); err != nil {
		ReportTo(&resp.Diagnostics).At(req.Path).Invalid(err)
	}
}

func (e Each) ValidateList(_ context.Context, req validator.ListRequest, resp *validator.ListResponse) {
	if !IsSet(req.ConfigValue) {
		return
	}
	if err := e.check(req.ConfigValue.Elements()); err != nil {
		ReportTo(&resp.Diagnostics).At(req.Path).Invalid(err)
	}
}

func (e Each) check(elements []attr.Value) error {
	switch {
	case len(elements) < e.Fewest:
		// Terraform validates a literal or a local even where count is 0, but not each.value.
		return fmt.Errorf("it is empty. Give at least %d, or leave the whole resource out with for_each, "+
			"and take the elements from each.value", e.Fewest)
	case len(elements) > maxElements:
		return fmt.Errorf("it has %d elements, and the limit is %d. Split it over several resources",
			len(elements), maxElements)
	case slices.ContainsFunc(elements, attr.Value.IsNull):
		return errNullElement
	}
	for _, element := range elements {
		if s, _ := element.(types.String); IsSet(s) {
			if err := e.Check(s.ValueString()); err != nil {
				return err
			}
		}
	}
	return nil
}

var errNullElement = errors.New("it holds null. Remove that, for example with compact()")

// ElementNeeds names the attributes that each object of a nested list or set
// must have. They are marked Optional in the schema, because the framework
// reports a Required one as missing when the whole element is unknown, as in
// columns = [var.key_column]:
// https://github.com/hashicorp/terraform-plugin-framework/issues/186.
func ElementNeeds(names ...string) []validator.Object {
	return []validator.Object{elementNeeds{names: names}}
}

type elementNeeds struct {
	Undescribed
	names []string
}

func (n elementNeeds) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if !IsSet(req.ConfigValue) {
		return
	}
	attributes := req.ConfigValue.Attributes()
	for _, name := range n.names {
		if attributes[name].IsNull() {
			report := ReportTo(&resp.Diagnostics).At(req.Path)
			report.Errorf("Missing required attribute", "%s needs %s. Set it.", req.Path, name)
		}
	}
}

// OneOf admits the choices in any letter case.
func OneOf(choices ...string) []validator.String {
	return Checked(func(text string) error {
		if slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(text, choice) }) {
			return nil
		}
		return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	})
}
