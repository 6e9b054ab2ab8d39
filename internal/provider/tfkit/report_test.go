package tfkit_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/smithy-go"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-lakehouse/internal/acctest"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

func TestReportPointsAtTheBlamedArgument(t *testing.T) {
	var diags diag.Diagnostics
	blamed := fault.At(fault.Argument("tags").Then(fault.Key("team")), errors.New("it is empty"))
	tfkit.ReportTo(&diags).On("grants").Index(2).Error("Invalid target", fmt.Errorf("wrapped: %w", blamed), "Set it.")
	d, _ := diags[0].(diag.DiagnosticWithPath)
	if d == nil || d.Path().String() != `grants[2].tags["team"]` {
		t.Fatalf("got %v", diags)
	}
	acctest.Says(t, d.Detail(), "it is empty.\n\nSet it.")
}

func TestAWarningIsNoFailure(t *testing.T) {
	report := tfkit.Aside()
	report.Warn("Slow", errors.New("slow"))
	if report.Failed() {
		t.Error("failed after a warning")
	}
	report.On("name").Invalid(errors.New("empty"))
	if !report.Failed() {
		t.Error("not failed after an error")
	}
}

func TestAboutNamesTheObjectInTheSummary(t *testing.T) {
	var diags diag.Diagnostics
	tfkit.ReportTo(&diags).About("table sales.orders").At(path.Root("columns")).Index(1).Warnf("Rename has no effect", "Remove it.")
	if got, want := diags[0].Summary(), "Rename has no effect (table sales.orders)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADenialGetsOneCure(t *testing.T) {
	denied := &smithy.GenericAPIError{Code: "AccessDeniedException", Message: "no"}
	for name, test := range map[string]struct {
		err     error
		cure    []string
		general bool
	}{
		"with none":         {err: denied, general: true},
		"with the caller's": {err: denied, cure: []string{"Allow it."}},
		"with its own":      {err: fault.Needing(denied, fault.NeedsAdmin)},
		"another error":     {err: errors.New("broken")},
	} {
		var diags diag.Diagnostics
		tfkit.ReportTo(&diags).Error("Cannot read", test.err, test.cure...)
		if got := diags[0].Detail(); strings.Contains(got, "Check the caller's permissions") != test.general {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestDetail(t *testing.T) {
	acctest.Says(t, tfkit.Detail(fmt.Errorf("waiting: %w", context.DeadlineExceeded)), "timeouts block")
	acctest.Says(t, tfkit.Detail(fault.Needing(errors.New("denied"), fault.NeedsAdmin)), "Denied.", "lakehouse_lf_admin")
}

func TestSentence(t *testing.T) {
	for text, want := range map[string]string{
		"it is empty":        "It is empty.",
		"kms_key_arn is bad": "kms_key_arn is bad.",
		"sales.orders: gone": "sales.orders: gone.",
		"Really?":            "Really?",
		"":                   "",
	} {
		if got := tfkit.Sentence(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
