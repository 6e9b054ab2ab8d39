package planfile

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
)

func role(module, key string) string {
	return fmt.Sprintf(`{"module_address":%q,"mode":"managed","type":"role","name":"r","index":%q,"change":{"actions":["create"],"after_unknown":{"arn":true}}},`, module, key)
}

// planOf has the roles r["a"] and r["b"], the same in the module m["a"], and the grant g["a"].
func planOf(t *testing.T, forEach, references string) *Resource {
	text := `{"format_version":"1.2","variables":{"names":{"value":["a"]},"map":{"value":{"a":"b"}}},"resource_changes":[` +
		role("", "a") + role("", "b") + role(`module.m["a"]`, "b") +
		`{"mode":"managed","type":"grant","name":"g","index":"a","change":{"actions":["create"],"after":{"table":[{"name":"t"}]},
		"after_unknown":{"principal":true,"id":true,"table":[{"catalog_id":true}]},"after_sensitive":{"principal":true}}}],
		"configuration":{"root_module":{"module_calls":{"m":{"module":{"outputs":{"arn":{"expression":{"references":["role.r"]}}}}}},
		"resources":[{"address":"grant.g","for_each_expression":{"references":[` + forEach + `]},
		"expressions":{"principal":{"references":[` + references + `]},"table":[{"name":{"constant_value":"t"}}]}}]}}}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	file, openErr := fstest.MapFS{"plan": {Data: []byte(utf16)}}.Open("plan")
	plan, readErr := Read(file)
	if err := errors.Join(err, openErr, readErr); err != nil {
		t.Fatal(err)
	}
	return plan.Resources[len(plan.Resources)-1]
}

func TestUnknownValuesAreFollowedOnlyWhereThatIsSure(t *testing.T) {
	follow := func(_ string, r *Resource, _ string) (string, bool) { return r.Module + string(r.Index), true }
	for _, c := range []struct{ forEach, references, want string }{
		{``, `"role.r[\"b\"].arn","role.r[\"b\"]","role.r"`, `"b"`},
		{`"var.map"`, `"role.r","each.key"`, `"a"`},
		{`"var.names"`, `"role.r","each.value"`, `"a"`},
		{`"role.r"`, `"each.value.arn","each.value"`, `"a"`},
		{`"module.m"`, `"each.value.arn","each.value"`, `module.m["a"]"b"`},
		{`"var.map"`, `"role.r","each.value"`, ""},
		{``, `"role.r[\"b\"].arn","local.other"`, ""},
		{``, `"role.r[\"b\"].arn","role.r[\"a\"].arn"`, ""},
	} {
		var got struct {
			Principal, ID string
			Table         []struct {
				Catalog string `json:"catalog_id"`
			}
		}
		r := planOf(t, c.forEach, c.references)
		err := r.After(follow).Decode(&got)
		unknown, _ := errors.AsType[*UnknownError](err)
		if c.want == "" && (unknown == nil || unknown.Argument != "principal") ||
			c.want != "" && (err != nil || got.Principal != c.want || !slices.Equal(r.Secrets(follow), []string{c.want})) {
			t.Errorf("%+v: got %q, %v, and the secrets %q", c, got.Principal, err, r.Secrets(follow))
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"format_version":"1.2","resource_changes":[` + role("module.m", "a") + `{"change":{"after":{"a":[1]},"after_unknown":{"a":[true,true]}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		plan, err := parse([]byte(text))
		if err != nil {
			return
		}
		for _, r := range plan.Resources {
			if err := r.After(func(string, *Resource, string) (string, bool) { return "x", true }).Decode(&struct{}{}); err != nil {
				t.Errorf("the planned values are no JSON: %v", err)
			}
		}
	})
}
