package review

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/roles"
)

var errUnnamed = errors.New("its name is not known until apply")

// withIAM undoes the edits of before, and makes those of after.
func (e edit) withIAM(before, after *[]access.EditIAM, err error) error {
	undo := map[access.IAMEdit]access.IAMEdit{access.Attach: access.Detach, access.CreateHolder: access.DeleteHolder}
	for _, c := range *cmp.Or(before, new([]access.EditIAM)) {
		if c.Edit == access.CreateHolder && !e.Deletes() {
			continue
		}
		if c.Document = ""; c.Edit == access.SetBoundary {
			c.Name = ""
		}
		if opposite, has := undo[c.Edit]; has {
			c.Edit = opposite
		}
		e.step(removing, c)
	}
	for _, c := range *cmp.Or(after, new([]access.EditIAM)) {
		if _, problem := policy.Parse(c.Document); c.Document != "" && problem != nil {
			return errors.New("its policy cannot be read")
		}
		if c.Edit == access.CreateHolder {
			e.step(makingDatabases, c)
		} else {
			e.step(adding, c)
		}
	}
	return err
}

func (e edit) kindOfHolder() string {
	if strings.Contains(e.Type, "_user") {
		return "user"
	}
	return "role"
}

type holderArguments struct {
	Name, Path string
	Boundary   string `json:"permissions_boundary"`
}

func (e edit) creating(a holderArguments) (principal.ID, []access.EditIAM) {
	who := principal.ID(e.iamARN(e.kindOfHolder(), a.Path, a.Name))
	e.retag(who)
	if e.Deletes() && e.Creates() {
		e.gap("%s: Lake Formation's grants to a %s do not pass to a new one of its name. They are taken to.", e.Address, e.kindOfHolder())
	}
	return who, []access.EditIAM{{Edit: access.CreateHolder, Holder: who}, {Edit: access.SetBoundary, Holder: who, Name: a.Boundary}}
}

// retag tells of each tag of a role or user that changes. A policy may test it.
func (e edit) retag(who principal.ID) {
	var before, after struct {
		Tags map[string]json.RawMessage
		All  map[string]json.RawMessage `json:"tags_all"`
	}
	if _, _ = e.Before().Decode(&before), e.After(nil).Decode(&after); !e.Creates() && !e.Updates() {
		return
	}
	for _, pair := range [][2]map[string]json.RawMessage{{before.Tags, after.Tags}, {after.Tags, before.Tags}, {after.All, before.All}} {
		for key, value := range pair[0] {
			if !bytes.Equal(value, pair[1][key]) {
				e.step(last, access.EditIAM{Edit: access.Retag, Holder: who, Name: key})
			}
		}
	}
}

func (e edit) serviceRole() error {
	return e.withIAM(parsed(e, func(a struct {
		holderArguments
		Policy   string
		Policies []string
	},
	) ([]access.EditIAM, error) {
		who, edits := e.creating(a.holderArguments)
		edits = append(edits, access.EditIAM{Edit: access.PutInline, Holder: who, Name: roles.InlineName, Document: catalog.Trim(a.Policy)})
		for i, document := range a.Policies {
			arn := e.iamARN("policy", a.Path, roles.ManagedName(a.Name, i+1))
			edits = append(edits, access.EditIAM{Edit: access.PutManaged, Name: arn, Document: catalog.Trim(document)},
				access.EditIAM{Edit: access.Attach, Holder: who, Name: arn})
		}
		return edits, nil
	}))
}

// holder is aws_iam_role or aws_iam_user. Its state lists the policies of other resources too, so only a difference counts.
func (e edit) holder() error {
	type inline struct{ Name, Policy string }
	type arguments struct {
		holderArguments
		Inline  []inline `json:"inline_policy"`
		Managed []string `json:"managed_policy_arns"`
	}
	before, after, err := sides[arguments](e)
	if err != nil {
		return err
	}
	if was, will, unknown := sides[struct {
		Trust string `json:"assume_role_policy"`
	}](e); e.Updates() && (unknown != nil || was.Trust != will.Trust && !policy.Equivalent(was.Trust, will.Trust)) {
		e.gap("%s: its trust policy changes, so others may come to have what the role has.", e.Address)
	}
	if e.Updates() && (after.Inline == nil && len(before.Inline) > 0 || after.Managed == nil && len(before.Managed) > 0) {
		return errors.New("its policies are not known until apply")
	}
	edits := func(these, others *arguments) *[]access.EditIAM {
		if these == nil {
			return nil
		}
		if !e.Updates() {
			others = &arguments{}
		}
		if these.Name == "" {
			err = errUnnamed
		}
		who, edits := e.creating(these.holderArguments)
		for _, p := range these.Inline {
			if p.Name != "" && !slices.Contains(others.Inline, p) {
				edits = append(edits, access.EditIAM{Edit: access.PutInline, Holder: who, Name: p.Name, Document: p.Policy})
			}
		}
		for _, arn := range these.Managed {
			if !slices.Contains(others.Managed, arn) {
				edits = append(edits, access.EditIAM{Edit: access.Attach, Holder: who, Name: arn})
			}
		}
		return &edits
	}
	undone, made := edits(before, after), edits(after, before)
	return e.withIAM(undone, made, err)
}

func (e edit) inlinePolicy() error {
	return e.withIAM(parsed(e, func(a struct{ Role, User, Name, Policy string }) ([]access.EditIAM, error) {
		who := principal.ID(e.iamARN(e.kindOfHolder(), "", a.Role+a.User))
		// A name that is yet to be generated is no other policy's.
		return []access.EditIAM{{Edit: access.PutInline, Holder: who, Name: cmp.Or(a.Name, e.Address), Document: a.Policy}}, nil
	}))
}

func (e edit) managedPolicy() error {
	return e.withIAM(parsed(e, func(a struct{ Name, Path, Policy string }) ([]access.EditIAM, error) {
		// Whatever attaches one without a name has an ARN that is not known, and says so.
		return []access.EditIAM{{Edit: access.PutManaged, Name: e.iamARN("policy", a.Path, a.Name), Document: a.Policy}}, nil
	}))
}

func (e edit) attachment() error {
	return e.withIAM(parsed(e, func(a struct {
		Role, User           string
		Roles, Users, Groups []string
		Policy               string `json:"policy_arn"`
	},
	) (edits []access.EditIAM, err error) {
		for kind, names := range map[string][]string{"role": append(a.Roles, a.Role), "user": append(a.Users, a.User)} {
			for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
				edits = append(edits, access.EditIAM{Edit: access.Attach, Holder: principal.ID(e.iamARN(kind, "", name)), Name: a.Policy})
			}
		}
		if len(a.Groups) > 0 {
			err = errors.New("the policies of groups are not evaluated")
		}
		return edits, err
	}))
}

// ownPolicy is for the argument policy of a key, and the deprecated one of a bucket.
func (e edit) ownPolicy() error {
	if !e.Updates() {
		return nil
	}
	before, after, err := sides[struct{ Policy string }](e)
	if err == nil && after.Policy != "" && before.Policy != after.Policy && !policy.Equivalent(before.Policy, after.Policy) {
		err = errors.New("its policy changes, which is not evaluated")
	}
	return err
}

func (e edit) withPolicy(before, after *access.SetResourcePolicy, err error) error {
	if before != nil {
		before.Document = ""
		e.step(removing, *before)
	}
	if after != nil {
		e.step(adding, *after)
	}
	return err
}

func (e edit) tableBucketPolicy() error {
	return e.withPolicy(parsed(e, func(a struct {
		Bucket, Policy string
		ARN            string `json:"table_bucket_arn"`
		ResourcePolicy string `json:"resource_policy"`
	},
	) (access.SetResourcePolicy, error) {
		bucket, err := e.bucket(a.Bucket + a.ARN)
		return access.SetResourcePolicy{Catalog: bucket, Document: catalog.Trim(a.Policy + a.ResourcePolicy)}, err
	}))
}

func (e edit) s3BucketPolicy() error {
	return e.withPolicy(parsed(e, func(a struct{ Bucket, Policy string }) (access.SetResourcePolicy, error) {
		return access.SetResourcePolicy{Bucket: a.Bucket, Document: a.Policy}, nil
	}))
}

func (e edit) catalogPolicy() error {
	return e.withPolicy(parsed(e, func(a struct{ Policy string }) (access.SetResourcePolicy, error) {
		return access.SetResourcePolicy{Catalog: e.scope.Default(), Document: a.Policy}, nil
	}))
}
