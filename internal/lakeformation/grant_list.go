package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	lf "github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation/types"
	"golang.org/x/sync/errgroup"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/principal"
)

// longListingRows is the length past which an object's listing is avoided when one principal's will do.
const longListingRows = 50

// AllGrants lists every grant in the account that the caller may see. The
// implicit permissions of administrators and creators look like any other.
func (s *Service) AllGrants(ctx context.Context) ([]Grant, error) {
	rows, err := allPages(ctx, s.grantPage)
	return mergeRows(rows), err
}

func (s *Service) grantPage(ctx context.Context, token *string) ([]Grant, *string, error) {
	return s.grantPages(lf.ListPermissionsInput{})(ctx, token)
}

func (s *Service) grantPages(in lf.ListPermissionsInput) func(context.Context, *string) ([]Grant, *string, error) {
	return func(ctx context.Context, token *string) ([]Grant, *string, error) {
		in.NextToken, in.MaxResults = token, aws.Int32(largestPage)
		out, err := call(ctx, s, s.readRetryLimit, s.api.ListPermissions, &in)
		if err != nil {
			return nil, nil, err
		}
		rows := make([]Grant, len(out.PrincipalResourcePermissions))
		for i, r := range out.PrincipalResourcePermissions {
			rows[i] = Grant{
				Principal:   PrincipalFromAWS(r.Principal),
				Target:      TargetFromAWS(s.scope, r.Resource),
				Condition:   conditionFromAWS(r.Condition),
				Permissions: Permissions(r.Permissions).Union(nil),
				Grantable:   Permissions(r.PermissionsWithGrantOption).Union(nil),
				Updated:     aws.ToTime(r.LastUpdated),
			}
			if r.AdditionalDetails != nil {
				rows[i].Shares = r.AdditionalDetails.ResourceShare
			}
		}
		return rows, out.NextToken, nil
	}
}

// mergeRows joins the rows that AWS lists for one grant, in place.
func mergeRows(rows []Grant) []Grant {
	at := make(map[rowID]int, len(rows))
	merged := rows[:0]
	for _, g := range rows {
		key := rowID{principal: g.Principal, condition: g.Condition, whole: g.Target.Key()}
		if i, ok := at[key]; ok {
			merged[i].Permissions = merged[i].Permissions.Union(g.Permissions)
			merged[i].Grantable = merged[i].Grantable.Union(g.Grantable)
			merged[i].Shares = slices.Concat(merged[i].Shares, g.Shares)
			if g.Updated.After(merged[i].Updated) {
				merged[i].Updated = g.Updated
			}
			continue
		}
		at[key] = len(merged)
		merged = append(merged, g)
	}
	return merged
}

// GrantsOn lists every principal's grants on t's Object: for a table, those on
// its columns and data filters too. Its error may be fault.ErrNotFound or ErrHidden.
//
// It never filters by principal. AWS would answer with effective permissions,
// and with nothing or an error for Identity Center and other accounts:
// https://github.com/hashicorp/terraform-provider-aws/issues/44574.
func (s *Service) GrantsOn(ctx context.Context, t Target) ([]Grant, error) {
	object := t.Object()
	in := lf.ListPermissionsInput{Resource: object.resource(s.scope)}
	switch object.Kind {
	case KindTable:
		in.IncludeRelated = aws.String("TRUE")
	case KindTag:
		// A tag can be a filter only with values, and rows for other values would be missed.
		in = lf.ListPermissionsInput{ResourceType: types.DataLakeResourceTypeLfTag}
	default:
	}
	rows, err := allPages(ctx, s.grantPages(in))
	if fault.Says(err, codeInvalidInput, "cannot be a link") {
		// AWS takes grants beneath a resource link, but not as a filter:
		// https://github.com/hashicorp/terraform-provider-aws/issues/46951.
		rows, err = allPages(ctx, s.grantPages(lf.ListPermissionsInput{ResourceType: types.DataLakeResourceTypeTable}))
	}
	if err != nil {
		return nil, s.classify(ctx, object, err)
	}
	key := object.Key()
	rows = mergeRows(slices.DeleteFunc(rows, func(g Grant) bool { return g.Target.Object().Key() != key }))
	if len(rows) > longListingRows {
		s.longListings.Store(key, true)
	}
	return rows, nil
}

// EffectiveOn is what a role or user of this account may do on an object, by any grant or as its creator.
func (s *Service) EffectiveOn(ctx context.Context, holder principal.ID, object Target) (Permissions, error) {
	rows, err := allPages(ctx, s.grantPages(lf.ListPermissionsInput{
		Principal: principalToAWS(holder),
		Resource:  object.resource(s.scope),
	}))
	var held Permissions
	for _, g := range rows {
		held = held.Union(g.Permissions)
	}
	return held, err
}

// Held is the part of declared that is in force. It shares its reads. If
// something seems missing only because the caller cannot see it, the error is ErrHidden.
func (s *Service) Held(ctx context.Context, declared []Grant) ([]Grant, error) {
	held, err := s.heldRights(ctx, rightsOf(declared))
	return held.grants(), err
}

// RefreshGrants is Held, and also reports whether anything of owned has lapsed.
func (s *Service) RefreshGrants(ctx context.Context, owned []Grant) (held []Grant, drifted bool, err error) {
	all := rightsOf(owned)
	found, err := s.heldRights(ctx, all)
	if len(found) == len(all) && len(all) > 0 {
		return owned, false, err
	}
	return found.grants(), true, err
}

func (s *Service) heldRights(ctx context.Context, all rights) (rights, error) {
	held := rights{}
	for key, object := range all.objects() {
		want := all.where(func(r right) bool { return r.object == key })
		var found rights
		showsAll := func(l listing[Grant]) bool {
			found = want.where(rightsOf(rowsFor(l, want)).covers)
			return len(found) == len(want)
		}
		l, err := s.grants.lookUp(ctx, object, showsAll)
		if err != nil {
			return nil, err
		}
		if len(found) < len(want) && !showsAll(l) && l != nil && !s.showsOthersGrants(l) {
			if err := s.checkVisible(ctx, object); err != nil {
				return nil, err
			}
		}
		if len(found) < len(want) {
			// An owner that forgot a grant which a rebuild then put back could never revoke it.
			owed, err := s.owedRights(ctx, object)
			if err != nil {
				return nil, err
			}
			maps.Copy(held, want.where(owed.has))
		}
		maps.Copy(held, found)
	}
	return held, nil
}

// rowsFor is what l shows for the principals of interest.
func rowsFor(l listing[Grant], interest rights) []Grant {
	var rows []Grant
	seen := map[principal.ID]bool{}
	for r := range interest {
		if !seen[r.principal] {
			seen[r.principal] = true
			rows = append(rows, l[r.principal]...)
		}
	}
	return rows
}

// showsOthersGrants reports whether l could only have been shown to a caller who sees others' grants.
func (s *Service) showsOthersGrants(l listing[Grant]) bool {
	for holder, rows := range l {
		own := holder == principal.IAMAllowed || holder.SameIdentity(principal.ID(s.clients.CallerARN))
		if !own || slices.ContainsFunc(rows, func(g Grant) bool { return len(g.Grantable) > 0 }) {
			return true
		}
	}
	return false
}

// checkVisible returns ErrHidden if an empty listing of object proves nothing. AWS
// cuts listings down to what the caller may see, and does not say that it did.
func (s *Service) checkVisible(ctx context.Context, object Target) error {
	admin, known := s.callerIsAdmin(ctx, true)
	if admin || s.isGone(ctx, object) {
		return nil
	}
	err := fmt.Errorf("%s: %w: AWS lists only what the caller may see, and listed nothing", object, ErrHidden)
	return fault.WithCure(err, s.adminCure(known))
}

// readBack reads afresh what the principals of present and absent hold on their objects.
func (s *Service) readBack(ctx context.Context, present, absent rights) ([]Grant, error) {
	interest := present.plus(absent)
	byObject := map[string]rights{}
	for r, target := range interest {
		if byObject[r.object] == nil {
			byObject[r.object] = rights{}
		}
		byObject[r.object][r] = target
	}
	var (
		mu    sync.Mutex
		group errgroup.Group
	)
	var listed []Grant
	group.SetLimit(fanOut)
	for key, object := range interest.objects() {
		group.Go(func() error {
			found, err := s.readObject(ctx, object, byObject[key], absent)
			mu.Lock()
			defer mu.Unlock()
			listed = append(listed, found...)
			return err
		})
	}
	err := group.Wait()
	return listed, err
}

func (s *Service) readObject(ctx context.Context, object Target, interest, absent rights) ([]Grant, error) {
	if found, ok := s.readOnePrincipal(ctx, object, interest, absent); ok {
		return found, nil
	}
	rows, err := s.GrantsOn(ctx, object)
	revoking := len(interest.where(absent.has)) > 0
	if errors.Is(err, ErrHidden) && revoking {
		// A grant outlives the share that made its target visible, and stays in the account's listing.
		if all, allErr := s.AllGrants(ctx); allErr == nil {
			rows, err = all, nil
		}
	}
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return nil, err
	}
	return rowsFor(byPrincipal(rows), interest), nil
}

// readOnePrincipal keeps a thousand grants on one table from each listing all
// the others. It gets effective permissions, a superset of the explicit ones,
// so it is used only when it shows the expected outcome.
func (s *Service) readOnePrincipal(ctx context.Context, object Target, interest, absent rights) ([]Grant, bool) {
	if _, long := s.longListings.Load(object.Key()); !long || object.Kind == KindTag {
		return nil, false
	}
	var principal principal.ID
	for r, target := range interest {
		if (principal != "" && r.principal != principal) || target.Kind == KindDataFilter || r.condition != "" {
			return nil, false
		}
		principal = r.principal
	}
	if account, _, _, ok := principal.IAM(); !ok || account != s.scope.Account {
		return nil, false
	}
	rows, err := allPages(ctx, s.grantPages(lf.ListPermissionsInput{
		Principal: principalToAWS(principal),
		Resource:  object.resource(s.scope),
	}))
	found := rightsOf(rows)
	for r := range interest {
		if found.has(r) == absent.has(r) {
			return nil, false
		}
	}
	return rows, err == nil
}
