package review

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
)

const hidden = "(sensitive)"

// redactor hides a plan's sensitive values, in each form that a report has for them.
type redactor struct{ secrets *regexp.Regexp }

// maxSecretMiB keeps the pattern within what regexp compiles. Its refusal would quote the secrets.
const maxSecretMiB = 4

func newRedactor(secrets []string) (redactor, error) {
	forms, size := map[string]bool{}, 0
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		if size += len(secret); size > maxSecretMiB<<20 {
			return redactor{}, fmt.Errorf("the plan has over %d MiB of sensitive text, which is more than a review can hide; "+
				"mark less as sensitive, or split the stack", maxSecretMiB)
		}
		secret = catalog.Trim(secret)
		_, _, name, _ := principal.ID(secret).IAM()
		location, _ := catalog.ParseLocation(secret)
		in, _ := catalog.Parse(secret)
		quoted := strconv.Quote(secret)
		for _, form := range []string{
			secret, quoted[1 : len(quoted)-1], lakeformation.CleanRowFilter(secret), access.ShortName(secret), name,
			strings.TrimPrefix(location.String(), "s3://"), in.Bucket,
		} {
			forms[regexp.QuoteMeta(form)] = true
		}
	}
	if delete(forms, ""); len(forms) == 0 {
		return redactor{}, nil
	}
	longestFirst := slices.SortedFunc(maps.Keys(forms), func(a, b string) int { return len(b) - len(a) })
	return redactor{regexp.MustCompile("(?i)" + strings.Join(longestFirst, "|"))}, nil
}

// text leaves a secret that is only a part of a longer word, which says nothing of it.
func (r redactor) text(text string) string {
	if r.secrets == nil {
		return text
	}
	joined := func(at int) bool {
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at:])
		return (unicode.IsLetter(before) || unicode.IsDigit(before)) && (unicode.IsLetter(after) || unicode.IsDigit(after))
	}
	for _, at := range slices.Backward(r.secrets.FindAllStringIndex(text, -1)) {
		if !joined(at[0]) && !joined(at[1]) {
			text = text[:at[0]] + hidden + text[at[1]:]
		}
	}
	return text
}

func (r redactor) texts(texts []string) []string {
	shown := make([]string, len(texts))
	for i, text := range texts {
		shown[i] = r.text(text)
	}
	return shown
}
