package tfkit

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// This file holds the protocol's forms of what a shortcut answers. The framework's own conversions are internal to it.

func toWire(report Report, kind tftypes.Type, value tftypes.Value) *tfprotov6.DynamicValue {
	encoded, err := tfprotov6.NewDynamicValue(kind, value)
	if err != nil {
		report.Error("Cannot encode the answer to Terraform", err, providerFault)
		return nil
	}
	return &encoded
}

// privateData is private state in the framework's format: a JSON object with each value in base64.
type privateData map[string][]byte

// parsePrivate reports false if the data is damaged, or has a key of the framework's own, as after an import.
func parsePrivate(encoded []byte) (privateData, bool) {
	data := privateData{}
	if len(encoded) > 0 && (json.Unmarshal(encoded, &data) != nil || data == nil) {
		return nil, false
	}
	for key, value := range data {
		if strings.HasPrefix(key, ".") || !json.Valid(value) {
			return nil, false
		}
	}
	return data, true
}

func (data privateData) GetKey(_ context.Context, key string) ([]byte, diag.Diagnostics) {
	return data[key], nil
}

func (data privateData) SetKey(_ context.Context, key string, value []byte) diag.Diagnostics {
	if len(value) == 0 {
		delete(data, key)
	} else {
		data[key] = value
	}
	return nil
}

func (data privateData) toWire(report Report) []byte {
	if len(data) == 0 {
		return nil
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		report.Error("Cannot write private state", err, providerFault)
	}
	return encoded
}

func diagnosticsToWire(ctx context.Context, diags diag.Diagnostics) (converted []*tfprotov6.Diagnostic) {
	for _, d := range diags {
		next := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityWarning, Summary: d.Summary(), Detail: d.Detail()}
		if d.Severity() == diag.SeverityError {
			next.Severity = tfprotov6.DiagnosticSeverityError
		}
		if located, ok := d.(diag.DiagnosticWithPath); ok {
			next.Attribute = pathToWire(ctx, located.Path())
		}
		converted = append(converted, next)
	}
	return converted
}

func pathToWire(ctx context.Context, at path.Path) *tftypes.AttributePath {
	converted := tftypes.NewAttributePath()
	for _, step := range at.Steps() {
		switch s := step.(type) {
		case path.PathStepAttributeName:
			converted = converted.WithAttributeName(string(s))
		case path.PathStepElementKeyInt:
			converted = converted.WithElementKeyInt(int(s))
		case path.PathStepElementKeyString:
			converted = converted.WithElementKeyString(string(s))
		case path.PathStepElementKeyValue:
			element, err := s.ToTerraformValue(ctx)
			if err != nil {
				return converted
			}
			converted = converted.WithElementKeyValue(element)
		}
	}
	return converted
}
