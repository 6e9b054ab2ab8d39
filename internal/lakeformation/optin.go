package lakeformation

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"

	"terraform-provider-lakehouse/internal/principal"
)

// OptIn makes Lake Formation decide one principal's access to a target that is otherwise left to IAM.
type OptIn struct {
	Principal principal.ID `json:"Principal"`
	Target    Target       `json:"Target"`
	// Condition is a Cedar expression. Opt-ins that differ in it are separate opt-ins.
	Condition string `json:"Condition,omitempty"`
}

// OptInKinds are the kinds of target that an opt-in can have.
var OptInKinds = []Kind{KindCatalog, KindDatabase, KindTable, KindAllTables}

func (o OptIn) subject() (principal.ID, Target) { return o.Principal, o.Target }

func (o OptIn) String() string { return string(o.Principal) + " on " + o.Target.String() }

func (o OptIn) key() rowID {
	return rowID{principal: o.Principal, condition: o.Condition, object: o.Target.Key()}
}

// OptInSet is many principals opted in on one target.
type OptInSet struct {
	Principals []principal.ID
	Target     Target
}

// OptIns is one OptIn for each principal.
func (s OptInSet) OptIns() []OptIn {
	optIns := make([]OptIn, len(s.Principals))
	for i, principal := range s.Principals {
		optIns[i] = OptIn{Principal: principal, Target: s.Target}
	}
	return optIns
}

// CommonOptIns is those of a that b has too.
func CommonOptIns(a, b []OptIn) []OptIn {
	set := keyed(b)
	return slices.DeleteFunc(slices.Clone(a), func(o OptIn) bool { return !set.has(o) })
}

// SubtractOptIns is those of a that b lacks.
func SubtractOptIns(a, b []OptIn) []OptIn { return slices.DeleteFunc(slices.Clone(a), keyed(b).has) }

// OptInParts names each of optIns.
func OptInParts(optIns []OptIn) []string {
	parts := make([]string, len(optIns))
	for i, o := range optIns {
		parts[i] = "the opt-in of " + o.String()
	}
	return parts
}

// OptInSets groups optIns by target, in a fixed order. It leaves out those with a condition or an unknown kind of target.
func OptInSets(optIns []OptIn) []OptInSet {
	byTarget := map[string]OptInSet{}
	for key, o := range keyed(optIns) {
		if o.Condition == "" && slices.Contains(OptInKinds, o.Target.Kind) {
			byTarget[key.object] = OptInSet{
				Principals: append(byTarget[key.object].Principals, o.Principal),
				Target:     o.Target,
			}
		}
	}
	var sets []OptInSet
	for _, key := range slices.Sorted(maps.Keys(byTarget)) {
		slices.Sort(byTarget[key].Principals)
		sets = append(sets, byTarget[key])
	}
	return sets
}

type keyedOptIns map[rowID]OptIn

func keyed(optIns []OptIn) keyedOptIns {
	set := make(keyedOptIns, len(optIns))
	for _, o := range optIns {
		set[o.key()] = o
	}
	return set
}

func (set keyedOptIns) has(o OptIn) bool {
	_, ok := set[o.key()]
	return ok
}

// AllOptIns lists every opt-in in the account.
func (s *Service) AllOptIns(ctx context.Context) ([]OptIn, error) { return allPages(ctx, s.optInPage) }

func (s *Service) optInPage(ctx context.Context, token *string) ([]OptIn, *string, error) {
	return s.optInPages(lf.ListLakeFormationOptInsInput{})(ctx, token)
}

func (s *Service) optInPages(in lf.ListLakeFormationOptInsInput) func(context.Context, *string) ([]OptIn, *string, error) {
	return func(ctx context.Context, token *string) ([]OptIn, *string, error) {
		in.NextToken, in.MaxResults = token, aws.Int32(largestPage)
		out, err := call(ctx, s, s.readRetryLimit, s.api.ListLakeFormationOptIns, &in)
		if err != nil {
			return nil, nil, err
		}
		rows := make([]OptIn, len(out.LakeFormationOptInsInfoList))
		for i, r := range out.LakeFormationOptInsInfoList {
			rows[i] = OptIn{
				Principal: PrincipalFromAWS(r.Principal),
				Target:    TargetFromAWS(s.scope, r.Resource),
				Condition: conditionFromAWS(r.Condition),
			}
		}
		return rows, out.NextToken, nil
	}
}

// OptInsOn lists every principal's opt-in on exactly t. Its error may be fault.ErrNotFound or ErrHidden.
//
// It never filters by principal, since AWS refuses another account's role there:
// https://github.com/hashicorp/terraform-provider-aws/issues/49106.
func (s *Service) OptInsOn(ctx context.Context, t Target) ([]OptIn, error) {
	rows, err := allPages(ctx, s.optInPages(lf.ListLakeFormationOptInsInput{Resource: t.resource(s.scope)}))
	if err != nil {
		return nil, s.classify(ctx, t, err)
	}
	key := t.Key()
	return slices.DeleteFunc(rows, func(o OptIn) bool { return o.Target.Key() != key }), nil
}

// OptedIn is those of declared that exist. It shares its reads. If one seems
// missing only because the caller cannot see it, the error is ErrHidden.
func (s *Service) OptedIn(ctx context.Context, declared []OptIn) ([]OptIn, error) {
	var held []OptIn
	for _, set := range OptInSets(declared) {
		var found []OptIn
		showsAll := func(l listing[OptIn]) bool {
			found = slices.DeleteFunc(set.OptIns(), func(o OptIn) bool {
				return !slices.ContainsFunc(l[o.Principal], func(listed OptIn) bool { return listed.Condition == "" })
			})
			return len(found) == len(set.Principals)
		}
		l, err := s.optIns.lookUp(ctx, set.Target, showsAll)
		if err == nil && !showsAll(l) && l != nil && len(l) == 0 {
			err = s.checkVisible(ctx, set.Target)
		}
		if err != nil {
			return nil, err
		}
		held = append(held, found...)
	}
	return held, nil
}

// RefreshOptIns is OptedIn, and also reports whether anything of owned has lapsed.
func (s *Service) RefreshOptIns(ctx context.Context, owned []OptIn) (held []OptIn, drifted bool, err error) {
	held, err = s.OptedIn(ctx, owned)
	return held, len(held) < len(owned), err
}

// FindOptInSet checks asked against AWS, for an import. If it names no principals, it gets all who are opted in.
func (s *Service) FindOptInSet(ctx context.Context, asked OptInSet) (OptInSet, error) {
	rows, err := s.OptInsOn(ctx, asked.Target)
	if err != nil {
		return OptInSet{}, err
	}
	if missing := slices.DeleteFunc(asked.OptIns(), keyed(rows).has); len(missing) > 0 {
		return OptInSet{}, fmt.Errorf("there is no opt-in of %s", List(missing))
	}
	if len(asked.Principals) > 0 {
		return asked, nil
	}
	if sets := OptInSets(rows); len(sets) > 0 {
		return sets[0], nil
	}
	return OptInSet{}, fmt.Errorf("nobody is opted in on %s", asked.Target)
}
