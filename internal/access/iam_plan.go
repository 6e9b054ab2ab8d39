package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/policy"
	"terraform-provider-lakehouse/internal/principal"
)

// IAMEdit says what an EditIAM does.
type IAMEdit int

// The edits. Name is an inline policy's name, or a managed policy's ARN.
const (
	CreateHolder IAMEdit = iota
	DeleteHolder
	// PutInline without a Document deletes the policy.
	PutInline
	Attach
	Detach
	// SetBoundary without a Name removes the boundary.
	SetBoundary
	// PutManaged has no Holder. Without a Document it deletes the policy.
	PutManaged
	// Retag changes the tag whose key is Name.
	Retag
)

// EditIAM changes a role, a user or their policies. Only [Reader.Rehearse] can judge it, since that takes the simulator.
type EditIAM struct {
	Edit           IAMEdit
	Holder         principal.ID
	Name, Document string
}

func (c EditIAM) String() string { return "changing the policies of " + string(c.Holder) }
func (EditIAM) apply(*Snapshot)  {}

// SetResourcePolicy replaces the policy of an S3 bucket or, without one, of a table bucket or of the default
// catalog. No Document deletes it. Like EditIAM, it is for [Reader.Rehearse].
type SetResourcePolicy struct {
	Bucket   string
	Catalog  catalog.ID
	Document string
}

func (c SetResourcePolicy) String() string { return "changing " + c.name() }
func (SetResourcePolicy) apply(*Snapshot)  {}

func (c SetResourcePolicy) name() string {
	switch {
	case c.Bucket != "":
		return bucketPolicyName(c.Bucket)
	case c.Catalog.IsS3Tables():
		return tableBucketPolicyName(c.Catalog)
	}
	return catalogPolicyName
}

// policyTexts are the policies of one role or user. The keys of those that come from a group start with its name.
type policyTexts struct {
	// inline holds documents by name, and attached ARNs.
	inline, attached map[string]string
	boundary         string
	// managed holds the account's managed policies by ARN.
	managed map[string]string
	// retagged holds the keys of the tags that a plan changes, in lower case.
	retagged []string
}

func newPolicyTexts(managed map[string]string, boundary *types.AttachedPermissionsBoundary) *policyTexts {
	texts := &policyTexts{inline: map[string]string{}, attached: map[string]string{}, managed: managed}
	if boundary != nil {
		texts.boundary = aws.ToString(boundary.PermissionsBoundaryArn)
	}
	return texts
}

func (p *policyTexts) add(prefix string, inline []types.PolicyDetail, attached []types.AttachedPolicy) {
	for _, detail := range inline {
		p.inline[prefix+aws.ToString(detail.PolicyName)] = policy.Decode(detail.PolicyDocument)
	}
	for _, one := range attached {
		p.attached[prefix+aws.ToString(one.PolicyArn)] = aws.ToString(one.PolicyArn)
	}
}

func (p *policyTexts) arns() []string {
	arns := slices.Sorted(maps.Values(p.attached))
	if p.boundary != "" {
		arns = append(arns, p.boundary)
	}
	return arns
}

func (p *policyTexts) identity() (documents []string) {
	for _, name := range slices.Sorted(maps.Keys(p.inline)) {
		documents = append(documents, p.inline[name])
	}
	for _, arn := range slices.Sorted(maps.Values(p.attached)) {
		documents = append(documents, p.managed[arn])
	}
	return slices.DeleteFunc(documents, func(document string) bool { return document == "" })
}

func (p *policyTexts) boundaryText() string { return p.managed[p.boundary] }

func (p *policyTexts) statements() (set policySet) {
	for _, document := range p.identity() {
		set.add(parsePolicy(document))
	}
	if document := p.boundaryText(); document != "" && set.mayAllow() {
		set.bound(parsePolicy(document))
	}
	return set
}

func (p *policyTexts) edit(c EditIAM) {
	switch c.Edit {
	case DeleteHolder:
		*p = *newPolicyTexts(p.managed, nil)
	case PutInline:
		p.inline[c.Name] = c.Document
	case Attach:
		p.attached[c.Name] = c.Name
	case Detach:
		delete(p.attached, c.Name)
	case SetBoundary:
		p.boundary = c.Name
	case Retag:
		p.retagged = append(p.retagged, strings.ToLower(c.Name))
	case CreateHolder, PutManaged:
	}
}

// plannedIAM is the account's roles and users before and after a plan. One that does not exist has no policies.
type plannedIAM struct {
	before, after directory
	// sources holds, for each principal whose policies come to say something else about tables, who edits them.
	sources map[principal.ID][]string
}

// planIAM applies the steps' edits to the policies that the account has now.
func (g *gatherer) planIAM(ctx context.Context, steps []Step) plannedIAM {
	dir, err := g.directory(ctx)
	plan := plannedIAM{before: overlay(dir, nil), after: overlay(dir, nil), sources: map[principal.ID][]string{}}
	if err != nil {
		g.blindSpot(fmt.Sprintf("The account's roles and users could not be listed (%s). "+
			"The caller needs iam:GetAccountAuthorizationDetails.", shortError(err)))
	}
	managed, arns, unread := map[string]string{}, map[string]string{}, false
	for arn, set := range dir {
		arns[principal.ID(arn).Key()] = arn
		if set.texts == nil {
			unread = true
		} else if len(managed) == 0 {
			maps.Copy(managed, set.texts.managed)
		}
	}
	edited, sources := map[string]*policyTexts{}, map[string][]string{}
	textsOf := func(arn, source string) *policyTexts {
		if was := plan.before[arn].texts; edited[arn] == nil {
			edited[arn] = &policyTexts{overlay(was.inline, nil), overlay(was.attached, nil), was.boundary, managed, nil}
		}
		sources[arn] = append(sources[arn], source)
		return edited[arn]
	}
	rewritten := map[string]string{}
	for _, step := range steps {
		c, isEdit := step.Change.(EditIAM)
		if !isEdit {
			continue
		}
		if c.Edit == PutManaged {
			managed[c.Name], rewritten[c.Name] = c.Document, step.Source
			if unread {
				g.blindSpot(step.Source + " changes a managed policy, and who has it could not be read. " +
					"The caller needs iam:GetAccountAuthorizationDetails.")
			}
			continue
		}
		if key := c.Holder.Key(); arns[key] == "" && c.Edit == CreateHolder {
			arns[key] = string(c.Holder)
			plan.before[arns[key]] = policySet{holder: arns[key], texts: newPolicyTexts(nil, nil)}
			plan.after[arns[key]] = plan.before[arns[key]]
		}
		if arn := arns[c.Holder.Key()]; plan.before[arn].texts != nil {
			textsOf(arn, step.Source).edit(c)
		} else {
			g.gap(fmt.Sprintf("%s changes the policies of %s, whose present ones could not be read.", step.Source, ShortName(string(c.Holder))))
		}
	}
	for arn, set := range plan.before {
		if set.texts == nil {
			continue
		}
		for _, attached := range slices.Concat(set.texts.arns(), cmp.Or(edited[arn], set.texts).arns()) {
			if source := rewritten[attached]; source != "" {
				textsOf(arn, source)
			}
		}
	}
	for _, arn := range slices.Sorted(maps.Keys(edited)) {
		g.readUnlisted(ctx, edited[arn])
		was, set := plan.before[arn], edited[arn].statements()
		set.holder, set.created, set.dataZone, set.planned = was.holder, was.created, was.dataZone, edited[arn]
		g.noteUnjudged(arn, sources[arn], was.texts.statements(), set)
		if was.opaque || set.opaque || was.texts.statements().aboutTables() != set.aboutTables() {
			plan.after[arn], plan.sources[principal.ID(arn)] = set, sources[arn]
		}
	}
	return plan
}

// noteUnjudged gives a gap for what an edit may open in a way that the simulator is not asked about.
func (g *gatherer) noteUnjudged(arn string, sources []string, before, after policySet) {
	by, name, assume := strings.Join(distinct(sources), ", "), ShortName(arn), []string{"sts:AssumeRole"}
	if now := after.about(assume); now.mayAllow() && now.digest(nil) != (policySet{
		statements: before.about(assume).statements, bounded: before.bounded, holder: after.holder,
	}).digest(nil) {
		g.gap(fmt.Sprintf("%s: %s may come to assume other roles, and what it reaches as those is not listed.", by, name))
	}
	tested := strings.ToLower(strings.Join(append(after.planned.identity(), after.planned.boundaryText()), " "))
	for _, key := range after.planned.retagged {
		if strings.EqualFold(key, dataZoneTag) || strings.Contains(tested, "aws:principaltag/"+key) {
			g.gap(fmt.Sprintf("%s: the tag %s of %s changes, and its access depends on that.", by, key, name))
		}
	}
}

// aboutTables is equal for two sets of policies that say the same of every action that the model asks about.
func (ps policySet) aboutTables() policyDigest {
	if ps = ps.about(slices.Concat(glueActions, s3Actions, s3TablesActions, lakeActions)); !ps.mayAllow() {
		return policyDigest{}
	}
	return ps.digest(nil)
}

// readUnlisted reads the managed policies that the account's listing leaves out: AWS's own, while nobody has them.
func (g *gatherer) readUnlisted(ctx context.Context, texts *policyTexts) {
	for _, arn := range texts.arns() {
		if _, known := texts.managed[arn]; known {
			continue
		}
		texts.managed[arn] = ""
		found, err := g.clients.IAM.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: &arn})
		if err == nil {
			var out *iam.GetPolicyVersionOutput
			if out, err = g.clients.IAM.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: found.Policy.DefaultVersionId}); err == nil {
				texts.managed[arn] = policy.Decode(out.PolicyVersion.Document)
			}
		}
		if err != nil {
			g.gap(fmt.Sprintf("The policy %s could not be read (%s), so what it allows is not listed.", arn, shortError(err)))
		}
	}
}
