package tfkit

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-lakehouse/internal/aws/fault"
)

const (
	providerFault = "This is a fault in the provider; please report it."
	// deniedCure is for a denial of which nothing more is known.
	deniedCure = "Check the caller's permissions. The provider's documentation lists those that each resource, " +
		"data source and action needs."
)

// Report is the one way to make a diagnostic. A summary is short and names the
// failed operation. Terraform prints only the first of the warnings that share
// a summary, so a warning about one object names it there: see [Report.About].
type Report struct {
	diags *diag.Diagnostics
	at    path.Path
	// subject ends every summary.
	subject string
}

// ReportTo reports into a response's diagnostics.
func ReportTo(diags *diag.Diagnostics) Report { return Report{diags: diags} }

// Aside returns a report that nobody sees, for a step whose failure is only asked about.
func Aside() Report { return ReportTo(new(diag.Diagnostics)) }

// At points what follows at an attribute.
func (r Report) At(at path.Path) Report {
	r.at = at
	return r
}

// About names an object, such as "table sales.orders", after the summaries that follow.
func (r Report) About(object string) Report {
	r.subject = " (" + object + ")"
	return r
}

// On points what follows at an attribute beneath the present one, by its nested names.
func (r Report) On(names ...string) Report { return r.beneath(fault.Argument(names...)) }

// Index points what follows at an element of the present attribute, a list.
func (r Report) Index(i int) Report { return r.beneath(fault.Path{fault.Index(i)}) }

// Key points what follows at an element of the present attribute, a map.
func (r Report) Key(key string) Report { return r.beneath(fault.Path{fault.Key(key)}) }

func (r Report) beneath(steps fault.Path) Report {
	for _, step := range steps {
		switch s := step.(type) {
		case fault.Name:
			r.at = r.at.AtName(string(s))
		case fault.Index:
			r.at = r.at.AtListIndex(int(s))
		case fault.Key:
			r.at = r.at.AtMapKey(string(s))
		}
	}
	return r
}

// Failed reports whether there is an error.
func (r Report) Failed() bool { return r.diags.HasError() }

// Add takes in what a call to the framework returned.
func (r Report) Add(diags diag.Diagnostics) { r.diags.Append(diags...) }

// Error reports a failed operation. err names the object and holds AWS's code,
// message and request id, and cure says what to do next. If err blames an
// argument, the diagnostic points at it, beneath the present attribute.
func (r Report) Error(summary string, err error, cure ...string) {
	if len(cure) == 0 && fault.AccessDenied(err) && !fault.HasCure(err) {
		cure = []string{deniedCure}
	}
	r.beneath(fault.ArgumentOf(err)).add(diag.NewErrorDiagnostic(summary+r.subject, Detail(err, cure...)))
}

// Warn is Error for a failure that stops nothing.
func (r Report) Warn(summary string, err error, cure ...string) {
	r.beneath(fault.ArgumentOf(err)).add(diag.NewWarningDiagnostic(summary+r.subject, Detail(err, cure...)))
}

// Errorf reports an error that is written out in sentences.
func (r Report) Errorf(summary, format string, args ...any) {
	r.add(diag.NewErrorDiagnostic(summary+r.subject, fmt.Sprintf(format, args...)))
}

// Warnf reports a warning that is written out in sentences.
func (r Report) Warnf(summary, format string, args ...any) {
	r.add(diag.NewWarningDiagnostic(summary+r.subject, fmt.Sprintf(format, args...)))
}

// Invalid reports that the present attribute is not well formed.
func (r Report) Invalid(err error, cure ...string) { r.Error("Invalid "+r.at.String(), err, cure...) }

func (r Report) add(d diag.Diagnostic) {
	if len(r.at.Steps()) > 0 {
		d = diag.WithPath(r.at, d)
	}
	r.diags.Append(d)
}

// Detail is the text of a diagnostic: what went wrong, then what to do.
func Detail(err error, cure ...string) string {
	if errors.Is(err, context.DeadlineExceeded) {
		cure = append(cure, "If AWS only needs longer, raise the limit in the timeouts block and apply again.")
	}
	return paragraphs(WithAdvice(Sentence(err.Error()), fault.NeedsOf(err)), cure)
}

func paragraphs(first string, rest []string) string {
	return strings.Join(append([]string{first}, rest...), "\n\n")
}

// Sentence turns a Go error's text into a sentence.
func Sentence(text string) string {
	if text != "" && !strings.ContainsAny(text[len(text)-1:], ".?!}\n") {
		return capitalize(text) + "."
	}
	return capitalize(text)
}

// capitalize leaves alone a first word that may be a name.
func capitalize(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if first == "" || strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") != "" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// importBlock is indented so that Terraform prints it without wrapping.
func importBlock(typeName, id string) string {
	return fmt.Sprintf("  import {\n    to = %s.NAME\n    id = %s\n  }", typeName, hclString(id))
}

// hclString quotes s as an HCL literal, in which nothing is interpolated.
func hclString(s string) string {
	var quoted strings.Builder
	for _, r := range s {
		switch {
		case r == '"', r == '\\':
			quoted.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			quoted.WriteRune(r)
		default:
			fmt.Fprintf(&quoted, `\U%08x`, r)
		}
	}
	return `"` + strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quoted.String()) + `"`
}
