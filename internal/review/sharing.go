package review

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/sharing"
)

// grantable is resolve for a grant, which may be on a database that another account shares.
func (t *translator) grantable(spec lakeformation.Spec) (lakeformation.Target, error) {
	if spec.Database != "" {
		return spec.Resolve(t.scope)
	}
	return t.resolve(spec)
}

// held reads what either side of a share has on record. It is empty in a plan that does not know it yet.
func (t *translator) held(value planfile.Value) sharing.Holdings {
	var recorded struct {
		Grants []string
		OptIns []string `json:"opt_ins"`
	}
	_ = value.Decode(&recorded)
	held, _ := sharing.ParseHoldings(t.scope, recorded.Grants, recorded.OptIns)
	return held
}

func (t *translator) share(value planfile.Value) (lakeformation.Governance, error) {
	var a struct {
		Target                  target
		Recipients, Permissions []string
	}
	if err := value.Decode(&a); err != nil {
		return lakeformation.Governance{}, err
	}
	on, targetErr := t.target(a.Target)
	recipients, recipientsErr := principal.ParseAll(a.Recipients)
	permissions, permissionsErr := lakeformation.ParsePermissions(a.Permissions)
	share := sharing.Share{Target: on, Recipients: recipients, Permissions: permissions}
	err := errors.Join(targetErr, recipientsErr, permissionsErr)
	return lakeformation.Governance{Grants: lakeformation.Merge(append(share.Grants(), t.held(value).Grants...))}, err
}

func (e edit) sharedDatabase() error {
	_, after, err := parsed(e, func(a struct {
		Name, Database  string
		Owner           string `json:"owner_catalog"`
		Tables, Readers []string
	},
	) (sharing.Link, error) {
		owner, ownerErr := e.scope.Catalog(a.Owner)
		readers, readersErr := principal.ParseAll(a.Readers)
		if owner.Account == e.scope.Account {
			ownerErr = errors.New("it receives from this account, and so is in another; review the plan there too")
		}
		return sharing.NewLink(a.Name, owner, a.Database, a.Tables, readers), errors.Join(ownerErr, readersErr)
	})
	if err != nil {
		return err
	}
	if held := e.held(e.Before()); len(held.Grants) > 0 {
		e.step(removing, access.Revoke(held.Grants))
	}
	if after == nil {
		return nil
	}
	arrival, err := e.sharing.Arrival(e.ctx, *after, true)
	if err != nil {
		return fmt.Errorf("what is shared could not be read (%w)", err)
	}
	if grants := after.Holdings(e.scope, arrival.Offer).Grants; len(grants) > 0 {
		e.step(adding, access.Grant(grants))
	}
	// The apply waits for a share that has not arrived only in these cases.
	if len(arrival.Waiting) > 0 || arrival.Lacks(*after) != nil && (e.Creates() || after.Tables != nil) {
		e.noteUnseenShare(*after, arrival)
	}
	return nil
}

// noteUnseenShare names the readers of tables that cannot be seen before the share is accepted, and takes them to read all.
func (e edit) noteUnseenShare(link sharing.Link, arrival sharing.Arrival) {
	if link.LinkOnly() || len(link.Readers) == 0 {
		return
	}
	e.gap("%s: the share of account %s is not accepted yet, so its tables, columns and tags cannot be seen. The readers are taken to gain all of it.",
		e.Address, link.Target.Catalog.Account)
	for _, target := range link.Unseen(arrival) {
		for _, reader := range link.Readers {
			e.report.Changes = append(e.report.Changes, changeOf(e.scope, access.Shift{
				Gain: true, Principal: reader, Target: target, Permissions: []string{string(lakeformation.Select)}, Because: []string{e.Address},
			}))
		}
	}
}

// settings has a gap for what lets outside engines in. The version and the trusted owners give nobody access.
func (e edit) settings() error {
	type engines struct {
		FullTable bool     `json:"allow_full_table_external_data_access"`
		Filtering bool     `json:"allow_external_data_filtering"`
		Accounts  []string `json:"external_data_filtering_allow_list"`
		TagValues []string `json:"authorized_session_tag_values"`
	}
	before, after, err := sides[engines](e)
	if err == nil && !reflect.DeepEqual(cmp.Or(before, &engines{}), cmp.Or(after, &engines{})) {
		e.gap("%s: it changes what outside engines may read, which is not evaluated.", e.Address)
	}
	return err
}
