package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func callWith(t testing.TB, switches map[string]string) *Call {
	env := NewTestEnv()
	if err := env.SetSwitches(switches); err != nil {
		t.Fatal(err)
	}
	return env.NewCall(Caller{})
}

func itself(s string) string { return s }

func TestPage(t *testing.T) {
	items := []string{"c", "a", "b", "b", "b"}
	for name, tc := range map[string]struct {
		switches map[string]string
		key      func(string) string
		size     int
		want     string
	}{
		"AWS's size":        {nil, itself, 0, "[[a b b b] [c]]"},
		"equal keys":        {nil, itself, 2, "[[a b] [b b] [c]]"},
		"by position":       {nil, nil, 2, "[[c a] [b b] [b]]"},
		"page_size":         {map[string]string{"page_size": "1"}, itself, 3, "[[a] [b] [b] [b] [c]]"},
		"page_size is less": {map[string]string{"page_size": "9"}, itself, 3, "[[a b b] [b c]]"},
		"empty_pages":       {map[string]string{"empty_pages": "true"}, itself, 3, "[[] [a b b] [] [b c]]"},
	} {
		c, token := callWith(t, tc.switches), ""
		var pages [][]string
		for len(pages) == 0 || token != "" && len(pages) < 20 {
			page, next, err := Page(c, items, tc.key, Paging{Token: token, Max: tc.size, Limit: 4})
			if err != nil {
				t.Fatal(err)
			}
			pages, token = append(pages, page), next
		}
		if got := fmt.Sprint(pages); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestPageSkipsNothingWhenEarlierItemsGo(t *testing.T) {
	c := callWith(t, nil)
	_, token, _ := Page(c, []string{"a", "b", "c", "d"}, itself, Paging{Limit: 2})
	if page, _, _ := Page(c, []string{"c", "d"}, itself, Paging{Token: token, Limit: 2}); !slices.Equal(page, []string{"c", "d"}) {
		t.Errorf("got %v", page)
	}
}

func TestPageRefusesBadParameters(t *testing.T) {
	for _, p := range []Paging{{Token: "junk"}, {Max: 3}, {Max: -1}} {
		p.Limit, p.ErrorCode = 2, "Bad"
		if _, _, err := Page(callWith(t, nil), []string{"a"}, itself, p); !IsCode(err, "Bad") {
			t.Errorf("%+v: got %v", p, err)
		}
	}
}

func FuzzPageToken(f *testing.F) {
	f.Add(cursor{key: "b", skip: 1}.String())
	f.Add(cursor{key: "zz", skip: 1 << 29, padded: true}.String())
	f.Fuzz(func(t *testing.T, token string) {
		if page, _, _ := Page(callWith(t, nil), []string{"a", "b", "c"}, itself, Paging{Token: token, Limit: 2}); len(page) > 2 {
			t.Errorf("got %v", page)
		}
	})
}

func TestSetSwitchesIsAllOrNothing(t *testing.T) {
	env := NewTestEnv()
	if err := env.SetSwitches(map[string]string{"empty_pages": "true", "page_size": "many"}); err == nil || emptyPages.Get(env) {
		t.Errorf("got %v, and empty_pages is %t", err, emptyPages.Get(env))
	}
}

func TestAfterRunsUnderTheLock(t *testing.T) {
	a, held := NewAccount(), make(chan bool)
	a.Do(func() { a.After(0, func() { held <- !a.guard.Load().TryLock() }) })
	if !<-held {
		t.Error("the lock was free")
	}
}

func TestAdvanceRunsWorkAtItsOwnTime(t *testing.T) {
	a, late := NewAccount(), make(chan bool, 1)
	var ran []string
	note := func(name string) { ran = append(ran, fmt.Sprint(name, " ", a.Ahead().Round(time.Hour).Hours())) }
	a.Do(func() {
		a.After(3*time.Hour, func() { note("c") })
		a.After(time.Hour, func() {
			note("a")
			a.After(time.Hour, func() { note("b") })
		})
		a.After(4*time.Hour+50*time.Millisecond, func() { late <- true })
		a.After(5*time.Hour, func() { note("never") })
		if err := a.Advance(4 * time.Hour); err != nil {
			t.Error(err)
		}
	})
	<-late
	if got := fmt.Sprint(ran); got != "[a 1 b 2 c 3]" {
		t.Errorf("got %s", got)
	}
}

func TestMovesOfTheClockThatOverlapAddUp(t *testing.T) {
	a := NewAccount()
	advance := func() {
		if err := a.Advance(2 * time.Hour); err != nil {
			t.Error(err)
		}
	}
	a.Do(func() {
		a.After(time.Hour, func() { a.Unlocked(func() { a.Do(advance) }) })
		advance()
		if a.Ahead() != 4*time.Hour {
			t.Errorf("the clock is %s ahead", a.Ahead())
		}
	})
}

func TestErrorShapes(t *testing.T) {
	for service, want := range map[string]string{
		"glue":          `400 {"Message":"no","__type":"AccessDeniedException"}`,
		"lakeformation": `403 {"Message":"no"}`,
		"s3tables":      `403 {"message":"no"}`,
		"iceberg":       `403 {"error":{"message":"no","type":"AccessDeniedException","code":403}}`,
		"iam":           `403 <ErrorResponse><Error><Type>Sender</Type><Code>AccessDenied</Code><Message>no</Message></Error><RequestId>id</RequestId></ErrorResponse>`,
		"s3":            `403 <Error><Code>AccessDenied</Code><Message>no</Message><RequestId>id</RequestId></Error>`,
	} {
		reply := ErrorReply(service, fmt.Errorf("wrapped: %w", Deniedf("no")), "id")
		body := string(reply.Body)
		if got := fmt.Sprint(reply.Status, " ", body[strings.Index(body, "\n")+1:]); got != want {
			t.Errorf("%s: got %s, want %s", service, got, want)
		}
	}
	if got := ErrorReply("athena", &Error{Members: map[string]string{"AthenaErrorCode": "X"}}, "id").Body; !strings.Contains(string(got), `"AthenaErrorCode":"X"`) {
		t.Errorf("the error's members are missing from %s", got)
	}
	if got := ErrorReply("glue", errors.New("bug"), "id").Status; got != http.StatusInternalServerError {
		t.Errorf("a plain error has status %d", got)
	}
}

func serve(t testing.TB, env *Env, service, method, target, body string) (*Reply, error) {
	c := env.NewCall(Caller{})
	c.Request, c.Body = httptest.NewRequestWithContext(t.Context(), method, target, nil), []byte(body)
	return env.Router.Resolve(service, c).Handle(c)
}

func TestRESTBindsPathQueryAndBody(t *testing.T) {
	type input struct {
		ARN  string   `path:"arn"`
		Size *int     `query:"size"`
		Keys []string `query:"key"`
		When Time
	}
	env := NewTestEnv()
	REST(env.Router, "s3tables", "Echo", "PUT /things/{arn}", Write, func(_ *Call, in *input) (*input, error) { return in, nil })
	reply, err := serve(t, env, "s3tables", "PUT", "/things/a%2Fb?size=2&key=x&key=y", `{"When":1.5}`)
	if want := `{"ARN":"a/b","Size":2,"Keys":["x","y"],"When":1.500}`; err != nil || string(reply.Body) != want {
		t.Errorf("got %v %v, want %s", reply, err, want)
	}
	for target, want := range map[string]string{"/things/a?size=x": "ValidationException", "/things/a/b": CodeUnsupported} {
		if _, err := serve(t, env, "s3tables", "PUT", target, ""); !IsCode(err, want) {
			t.Errorf("%s: got %v, want %s", target, err, want)
		}
	}
}

type formInput struct {
	Name string `form:"RoleName"`
	Max  int
	Tags []struct {
		Key    string
		Values []string
	}
}

func queryEnv(got *formInput) *Env {
	env := NewTestEnv()
	Query(env.Router, "iam", "Echo", Read, func(_ *Call, in *formInput) (*Empty, error) {
		*got = *in
		return nil, nil
	})
	return env
}

const sampleForm = "Action=Echo&RoleName=a+b&Max=3&Tags.member.2.Key=k2&Tags.member.1.Key=k1&Tags.member.1.Values.member.1=v"

func TestQueryBindsNestedLists(t *testing.T) {
	var got, want formInput
	if _, err := serve(t, queryEnv(&got), "iam", "POST", "/", sampleForm); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`{"Name":"a b","Max":3,"Tags":[{"Key":"k1","Values":["v"]},{"Key":"k2"}]}`), &want); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v (%v)", got, want, err)
	}
}

func FuzzQuery(f *testing.F) {
	f.Add(sampleForm)
	f.Add("Action=Echo&Max=x&Tags=&....=%")
	f.Fuzz(func(t *testing.T, form string) {
		if _, err := serve(t, queryEnv(new(formInput)), "iam", "POST", "/", form); err != nil && AsError(err).Status != http.StatusBadRequest {
			t.Errorf("got %v", err)
		}
	})
}

func TestTimeKeepsMilliseconds(t *testing.T) {
	want := Time{time.UnixMilli(1798185600123).UTC()}
	var got Time
	text, _ := json.Marshal(want)
	if err := json.Unmarshal(text, &got); err != nil || got != want {
		t.Errorf("%s came back as %v (%v)", text, got, err)
	}
}
