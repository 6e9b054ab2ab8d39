package lakeformation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/provider/tfkit"
)

const (
	settingsTypeName = "lakehouse_lf_settings"

	versionArgument           = "cross_account_version"
	ownersArgument            = "trusted_resource_owners"
	fullTableArgument         = "allow_full_table_external_data_access"
	filteringArgument         = "allow_external_data_filtering"
	filteringAccountsArgument = "external_data_filtering_allow_list"
	sessionTagsArgument       = "authorized_session_tag_values"
)

var settingDescriptions = map[string]string{
	versionArgument:           "How Lake Formation shares with other accounts, from 1 to 5. Roles and LF-tags need 3; S3 Tables and hybrid mode need 4.",
	ownersArgument:            "The accounts whose CloudTrail may show which role or user of this account read their data.",
	fullTableArgument:         "Whether outside engines, such as Spark, get credentials without session tags for a caller who may read a whole table.",
	filteringArgument:         "Whether outside engines, such as Amazon EMR, get unfiltered data and are trusted to filter it.",
	filteringAccountsArgument: "The accounts whose engines may do that filtering.",
	sessionTagsArgument:       "The values of the session tag `LakeFormationAuthorizedCaller` that mark those engines.",
}

type settingsModel struct {
	Version           types.Int64 `tfsdk:"cross_account_version"`
	TrustedOwners     types.Set   `tfsdk:"trusted_resource_owners"`
	FullTableAccess   types.Bool  `tfsdk:"allow_full_table_external_data_access"`
	Filtering         types.Bool  `tfsdk:"allow_external_data_filtering"`
	FilteringAccounts types.Set   `tfsdk:"external_data_filtering_allow_list"`
	SessionTagValues  types.Set   `tfsdk:"authorized_session_tag_values"`
}

func newSettingsModel(o lakeformation.Options) settingsModel {
	return settingsModel{
		Version:           types.Int64Value(o.CrossAccountVersion),
		TrustedOwners:     tfkit.SetValue(o.TrustedOwners),
		FullTableAccess:   types.BoolPointerValue(o.FullTableAccess),
		Filtering:         types.BoolPointerValue(o.Filtering),
		FilteringAccounts: tfkit.SetValue(o.FilteringAccounts),
		SessionTagValues:  tfkit.SetValue(o.SessionTagValues),
	}
}

func (m settingsModel) isBlank() bool {
	return m.Version.IsNull() && m.FullTableAccess.IsNull() && m.Filtering.IsNull() &&
		len(m.TrustedOwners.Elements())+len(m.FilteringAccounts.Elements())+len(m.SessionTagValues.Elements()) == 0
}

// options is as written, which is enough to tell whether two resources overlap.
func (m settingsModel) options() lakeformation.Options {
	return lakeformation.Options{
		FullTableAccess:   m.FullTableAccess.ValueBoolPointer(),
		Filtering:         m.Filtering.ValueBoolPointer(),
		TrustedOwners:     tfkit.Strings(m.TrustedOwners),
		FilteringAccounts: tfkit.Strings(m.FilteringAccounts),
		SessionTagValues:  tfkit.Strings(m.SessionTagValues),
	}
}

// parseAccount also takes the account's :root ARN.
func parseAccount(text string) (string, error) {
	if p, err := principal.Parse(text); err == nil && catalog.IsAccountID(string(p)) {
		return string(p), nil
	}
	return "", policy.CheckAccount(text)
}

func parseTagValue(text string) (string, error) { return catalog.Trim(text), checkName(text) }

func settingsResource() tfkit.Resource[settingsModel] {
	flag := func(name string) tfkit.Argument {
		return tfkit.Argument{
			Attribute: schema.BoolAttribute{Optional: true, Computed: true, MarkdownDescription: settingDescriptions[name]},
			Owns:      tfkit.Whole,
		}
	}
	entries := func(name string, parse func(string) (string, error)) tfkit.Argument {
		return tfkit.Argument{
			Attribute: schema.SetAttribute{
				Optional:            true,
				Computed:            true,
				ElementType:         types.StringType,
				Validators:          []validator.Set{tfkit.Each{Check: tfkit.Parses(parse)}},
				MarkdownDescription: settingDescriptions[name] + " Entries that the configuration never had are left alone.",
			},
			Owns: func(value attr.Value) map[string]string {
				set, _ := value.(types.Set)
				keys := map[string]string{}
				for _, text := range tfkit.Strings(set) {
					key, _ := parse(text)
					keys[key] = key
				}
				return keys
			},
		}
	}
	return tfkit.Resource[settingsModel]{
		Name: settingsTypeName,
		Description: "The account's data lake settings for other accounts and outside engines. " +
			"Administrators, defaults and every setting that it does not declare are kept.",
		Attributes: map[string]schema.Attribute{
			versionArgument: tfkit.Argument{
				Attribute: schema.Int64Attribute{
					Optional:            true,
					Computed:            true,
					Validators:          []validator.Int64{int64validator.Between(lakeformation.FirstVersion, lakeformation.LastVersion)},
					MarkdownDescription: settingDescriptions[versionArgument] + " This is a minimum: the version is never lowered.",
				},
				Owns: tfkit.Whole,
			},
			ownersArgument:            entries(ownersArgument, parseAccount),
			fullTableArgument:         flag(fullTableArgument),
			filteringArgument:         flag(filteringArgument),
			filteringAccountsArgument: entries(filteringAccountsArgument, parseAccount),
			sessionTagsArgument:       entries(sessionTagsArgument, parseTagValue),
		},
		Timeouts: timeouts,
		Identity: &tfkit.IdentitySpec[settingsModel]{
			Scoped:   true,
			Of:       func(*tfkit.Call, settingsModel) tfkit.Identity { return nil },
			ImportID: func(id tfkit.Identity) string { return id.Text("account_id") },
		},
		Plan:   planSettings,
		Create: writeSettings,
		Read:   readSettings,
		Update: writeSettings,
		Delete: deleteSettings,
		Import: importSettings,
		Moves:  []tfkit.Mover[settingsModel]{tfkit.MoveFrom(moveSettings, "aws_lakeformation_data_lake_settings")},
	}
}

func planSettings(ctx context.Context, p *tfkit.Plan[settingsModel]) {
	if !p.TryConnect(ctx) {
		return
	}
	if clash := p.Overlap(func(_ catalog.Scope, m settingsModel) []string { return m.options().Parts() }); len(clash.Parts) > 0 {
		p.WarnOfOverlap("setting", clash, "")
	}
	if p.Step == tfkit.Destroy || !p.Changed(versionArgument) || p.Planned.Version.IsNull() {
		return
	}
	if p.Planned.Version.IsUnknown() {
		p.On(versionArgument).Warnf("Cross-account version not known until apply", "If it turns out to be 5, that cannot be undone.")
		p.AWS.Sharing.ExpectedVersion.Store(lakeformation.LastVersion)
		return
	}
	wanted, at := p.Planned.Version.ValueInt64(), p.On(versionArgument)
	p.AWS.Sharing.ExpectedVersion.Store(wanted)
	switch now, _ := p.AWS.LakeFormation.Options(ctx); {
	case wanted < now.CrossAccountVersion:
		at.Warnf("The cross-account version is not lowered", "The account has version %d and keeps it, since its shares may depend on that. "+
			"Write %[1]d to say so.", now.CrossAccountVersion)
	case wanted == lakeformation.LastVersion && now.CrossAccountVersion < wanted:
		at.Warnf("Cross-account version 5 cannot be undone", "AWS does not let an account go back to an earlier version. "+
			"Version 4 is enough for everything but sharing very many single tables.")
	}
}

// settingsEdit leads from what the resource owns to what declared holds, which gives the entries of each argument.
func settingsEdit(call *tfkit.Call, plan settingsModel, declared func(argument string) map[string]string) lakeformation.OptionsEdit {
	flag := func(argument string, value types.Bool) (set, remove *bool) {
		if len(declared(argument)) > 0 {
			return value.ValueBoolPointer(), nil
		}
		return nil, new(len(call.Owned(argument)) > 0)
	}
	list := func(argument string) (add, remove []string) {
		set, remove := tfkit.EntryChanges(nil, declared(argument), call.Owned(argument))
		return slices.Sorted(maps.Keys(set)), remove
	}
	var e lakeformation.OptionsEdit
	if len(declared(versionArgument)) > 0 {
		e.Set.CrossAccountVersion = plan.Version.ValueInt64()
	}
	e.Set.FullTableAccess, e.Remove.FullTableAccess = flag(fullTableArgument, plan.FullTableAccess)
	e.Set.Filtering, e.Remove.Filtering = flag(filteringArgument, plan.Filtering)
	e.Set.TrustedOwners, e.Remove.TrustedOwners = list(ownersArgument)
	e.Set.FilteringAccounts, e.Remove.FilteringAccounts = list(filteringAccountsArgument)
	e.Set.SessionTagValues, e.Remove.SessionTagValues = list(sessionTagsArgument)
	return e
}

func writeSettings(ctx context.Context, op *tfkit.Operation[settingsModel]) {
	edit := settingsEdit(op.Call, op.Plan, func(argument string) map[string]string { return op.Declared(ctx, argument) })
	switch err := op.AWS.LakeFormation.EditOptions(ctx, edit); {
	case errors.Is(err, lakeformation.ErrUnverified):
		op.Warn("Cannot read the data lake settings back", err, "They are recorded in state, and the next plan checks them.")
	case err != nil:
		op.Error("Cannot change the data lake settings", err)
		return
	}
	op.Save(op.Plan)
}

func deleteSettings(ctx context.Context, op *tfkit.Operation[settingsModel]) {
	edit := settingsEdit(op.Call, op.State, func(string) map[string]string { return nil })
	if err := op.AWS.LakeFormation.EditOptions(ctx, edit); err != nil {
		op.Error("Cannot change the data lake settings", err)
	}
}

// readSettings takes on every setting if state has none, as after an import or a move. It owns none of them by that.
func readSettings(ctx context.Context, op *tfkit.Operation[settingsModel]) {
	options, err := op.AWS.LakeFormation.Options(ctx)
	if !op.Found("Cannot read the data lake settings", err) {
		return
	}
	m, now := op.State, newSettingsModel(options)
	if m.isBlank() {
		op.Save(now)
		return
	}
	if m.Version.ValueInt64() > options.CrossAccountVersion {
		m.Version = now.Version
	}
	if !m.FullTableAccess.IsNull() {
		m.FullTableAccess = now.FullTableAccess
	}
	if !m.Filtering.IsNull() {
		m.Filtering = now.Filtering
	}
	m.TrustedOwners = stillListed(m.TrustedOwners, options.TrustedOwners, parseAccount)
	m.FilteringAccounts = stillListed(m.FilteringAccounts, options.FilteringAccounts, parseAccount)
	m.SessionTagValues = stillListed(m.SessionTagValues, options.SessionTagValues, parseTagValue)
	op.Save(m)
}

func stillListed(prior types.Set, listed []string, parse func(string) (string, error)) types.Set {
	if prior.IsNull() {
		return prior
	}
	return tfkit.SetValue(slices.DeleteFunc(tfkit.Strings(prior), func(text string) bool {
		entry, _ := parse(text)
		return !slices.Contains(listed, entry)
	}))
}

func importSettings(_ context.Context, op *tfkit.Operation[settingsModel], id string) {
	if account, _ := parseAccount(id); id != "" && account != op.Scope().Account {
		invalidImportID(op.Report, fmt.Errorf("%q is not the id of the provider's account", id), op.Scope().Account)
		return
	}
	// The framework takes a state in which all is null for no import.
	op.State.TrustedOwners = tfkit.SetValue[string](nil)
	op.Save(op.State)
}

func moveSettings(_ context.Context, source struct {
	Catalog string `json:"catalog_id"`
}, to *tfkit.Moved[settingsModel],
) error {
	to.Scope.Account = source.Catalog
	to.Warnf("Administrators and defaults stay as they are", "%s does not manage them. Import each administrator as a lakehouse_lf_admin, "+
		"and close databases with grant_iam_access or lakehouse_lf_enforcement.", settingsTypeName)
	return nil
}
