package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/principal"
)

// Access is what a principal is meant to do.
type Access string

// The kinds of access.
const (
	Read              Access = "read"
	Write             Access = "write"
	Own               Access = "own"
	MaterializedView  Access = "materialized_view"
	Refresh           Access = "refresh"
	Maintain          Access = "maintain"
	CatalogAdmin      Access = "catalog_admin"
	Review            Access = "review"
	LakeFormationRole Access = "lake_formation_role"
)

// Kinds lists every kind of access.
var Kinds = []Access{Read, Write, Own, MaterializedView, Refresh, Maintain, CatalogAdmin, LakeFormationRole, Review}

// MaxTargets bounds the tables, databases and catalogs of one intent. A role's
// policies are full long before it: they hold about 1,000 tables by name.
const MaxTargets = 10000

// Intent states what one principal is meant to do.
type Intent struct {
	Scope catalog.Scope
	// LakeFormation is set when Lake Formation, and not IAM alone, guards the data.
	LakeFormation bool
	Allow         []Allow
	Athena        *Athena
	GlueJob       *GlueJob
	// LakeFormationRole is the name or ARN of the role that CatalogAdmin registers.
	LakeFormationRole string
	KMSKeys           []string
}

// Allow is one kind of access to a catalog, a database or some of its tables.
type Allow struct {
	Access  Access
	Catalog catalog.ID
	// Database is empty for the whole catalog.
	Database string
	// Tables is nil for the whole database. An empty list is an error.
	Tables []string
	// Location holds the files of tables in a general-purpose bucket.
	Location *catalog.Location
	// LakeFormation, if set, takes the place of the intent's.
	LakeFormation *bool
	// Link is the resource link through which another account's Database is reached, or empty.
	Link string
}

// governs reports whether Lake Formation guards an entry's data. What is shared by a link, it always does.
func (in Intent) governs(a Allow) bool {
	return a.Link != "" || *cmp.Or(a.LakeFormation, &in.LakeFormation)
}

// Athena is where the principal runs queries.
type Athena struct {
	Workgroup string
	// Output is nil when Athena manages the workgroup's results.
	Output *catalog.Location
}

// GlueJob says that the principal is the role of a Glue job.
type GlueJob struct {
	// Role is the role's name or ARN.
	Role    string
	Scratch *catalog.Location
}

// Problem is a fault or a warning about one argument of an intent.
type Problem struct {
	// Entry is an index into Intent.Allow, or -1 for an argument outside it.
	Entry int
	// Argument is spelled as in the configuration, as in "tables" or "glue_job".
	Argument string
	Message  string
}

// At is the argument at fault.
func (p Problem) At() fault.Path {
	if p.Entry < 0 {
		return fault.Argument(p.Argument)
	}
	return fault.Argument("allow").Then(fault.Index(p.Entry), fault.Name(p.Argument))
}

// Problems is the error of an intent with faults.
type Problems []Problem

func (ps Problems) Error() string {
	messages := make([]string, len(ps))
	for i, p := range ps {
		messages[i] = p.Message
	}
	return strings.Join(messages, "; ")
}

var (
	workgroupName = regexp.MustCompile(`^[\w.-]{1,128}$`)
	regionName    = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// ParseRegion reads the name of a Region in any letter case.
func ParseRegion(text string) (string, error) {
	region := strings.ToLower(catalog.Trim(text))
	return region, checkRegion(region)
}

func checkRegion(text string) error {
	if regionName.MatchString(text) {
		return nil
	}
	return fmt.Errorf(`%q is not an AWS Region; write one such as "us-east-1"`, text)
}

// CheckWorkgroup says why text is not the name of an Athena workgroup.
func CheckWorkgroup(text string) error {
	if workgroupName.MatchString(text) {
		return nil
	}
	return fmt.Errorf(
		"%q is not a workgroup's name, which has 1 to 128 letters, digits, dots, hyphens and underscores", text)
}

// CheckAccount says why text is not an account id.
func CheckAccount(text string) error {
	if catalog.IsAccountID(text) {
		return nil
	}
	return fmt.Errorf("%q is not an AWS account id; write its 12 digits in quotes, so that leading zeros are kept", text)
}

func (in Intent) check() Problems {
	var problems Problems
	note := func(argument string, err error) {
		if err != nil {
			problems = append(problems, Problem{-1, argument, err.Error()})
		}
	}
	note("region", checkRegion(in.Scope.Region))
	note("account_id", CheckAccount(in.Scope.Account))
	if in.Athena != nil {
		note("athena", CheckWorkgroup(in.Athena.Workgroup))
	}
	if in.GlueJob != nil {
		note("glue_job", principal.CheckRole(in.GlueJob.Role))
	}
	if in.LakeFormationRole != "" {
		note("lake_formation_role", principal.CheckRole(in.LakeFormationRole))
	}
	for _, key := range in.KMSKeys {
		note("kms_key_arns", catalog.CheckKeyARN(key))
	}
	targets := 0
	for _, a := range in.Allow {
		targets += max(1, len(a.Tables))
	}
	if targets == 0 {
		note("allow", errors.New("a policy needs at least one entry in allow"))
	} else if targets > MaxTargets {
		note("allow", fmt.Errorf("the entries name %d tables, and the limit is %d; "+
			"leave out tables to allow a whole database in one line", targets, MaxTargets))
		return problems
	}
	for i, a := range in.Allow {
		if argument, err := a.Check(in.GlueJob != nil); err != nil {
			problems = append(problems, Problem{i, argument, err.Error()})
		} else if a.Link != "" && a.Catalog.Account == in.Scope.Account {
			problems = append(problems, Problem{i, "catalog", "beside link, catalog and database name the link's target; give the owner's catalog"})
		}
	}
	return problems
}

// Check returns the entry's first fault, and the argument to blame for it.
func (a Allow) Check(hasGlueJob bool) (argument string, err error) {
	wholeCatalog := a.Access == CatalogAdmin || a.Access == LakeFormationRole || a.Access == Review
	switch {
	case a.Access == "":
		return "access", fmt.Errorf("each entry needs access, one of %q", Kinds)
	case !slices.Contains(Kinds, a.Access):
		return "access", fmt.Errorf("%q is not a kind of access; use one of %q", a.Access, Kinds)
	case a.Tables != nil && len(a.Tables) == 0:
		return "tables", errors.New("tables is empty; name at least one, " +
			"leave tables out to allow the whole database, or remove the entry")
	case wholeCatalog && (a.Database != "" || a.Tables != nil):
		return "access", fmt.Errorf("%s cannot be limited to a database or to tables; leave both out", a.Access)
	case a.Tables != nil && a.Database == "":
		return "tables", errors.New("tables needs database, which says where they are")
	case a.Link != "" && a.Database == "":
		return "link", errors.New("link needs catalog and database, as the owner calls them")
	case a.Link != "" && a.LakeFormation != nil && !*a.LakeFormation:
		return "access_mode", errors.New("what is shared through a link is guarded by Lake Formation; leave access_mode out of this entry")
	case a.Link != "" && catalog.CheckGlueName(a.Link) != nil:
		return "link", catalog.CheckGlueName(a.Link)
	case a.Catalog.Parent && !wholeCatalog:
		return "catalog", fmt.Errorf("%q holds no databases; name the table bucket: %q", catalog.ParentName,
			catalog.ParentName+"/BUCKET")
	case a.Location != nil && (a.Access == CatalogAdmin || a.Access == Refresh || a.Access == Review):
		return "location", fmt.Errorf("%s touches no files; leave location out", a.Access)
	case a.Location != nil && !a.Catalog.IsDefault():
		return "location", errors.New("S3 Tables stores a table bucket's files itself; leave location out, " +
			"or leave catalog out for tables in a general-purpose bucket")
	case a.Access == Maintain && a.Catalog.IsDefault() && a.Location == nil:
		return "location", errors.New("maintain needs location, the folder of the tables' files: " +
			"OPTIMIZE and VACUUM reach S3 as the caller, and without s3:DeleteObject VACUUM can succeed and delete nothing")
	case a.Access == MaterializedView && !hasGlueJob:
		return "access", errors.New(`a view's definer must be allowed to pass itself to Glue; ` +
			`add glue_job = { role = "NAME", ` +
			`scratch_location = "s3://…" } with the name of the role that will carry this policy`)
	}
	if a.Database != "" {
		if err := checkName(a.Catalog, a.Database); err != nil {
			return "database", err
		}
		if a.Catalog.IsDefault() && strings.EqualFold(a.Database, catalog.ParentName) {
			return "database", fmt.Errorf("%q is a catalog, not a database; write catalog = %q", a.Database,
				catalog.ParentName+"/BUCKET")
		}
	}
	for _, table := range a.Tables {
		if err := checkName(a.Catalog, table); err != nil {
			return "tables", err
		}
	}
	return "", nil
}

func checkName(id catalog.ID, name string) error {
	switch {
	case name == "*":
		return errors.New(`"*" is not a name; leave out tables for a whole database, and database for a whole catalog`)
	case id.IsS3Tables():
		if catalog.CheckExistingName(name) != nil {
			return fmt.Errorf("nothing in a table bucket can be called %q: names there have only lower-case letters, "+
				"digits and underscores, and are not patterns", name)
		}
	case name == "" || len(name) > 255:
		return errors.New("a name in Glue has 1 to 255 characters")
	case strings.Contains(name, "/"):
		// Glue's ARNs separate catalogs, databases and tables by slashes, and nothing escapes one.
		return fmt.Errorf("%q has a slash, so its ARN would name something else; "+
			"put the catalog in catalog and the database in database", name)
	}
	return nil
}

// warnings lists what makes a valid intent likely to disappoint.
func (in Intent) warnings() []Problem {
	var warnings []Problem
	var hasSources, hasNarrowS3Tables bool
	for _, a := range in.Allow {
		hasSources = hasSources || a.Access == Read || a.Access == Write || a.Access == Own ||
			a.Access == MaterializedView && len(a.Tables) != 1
		hasNarrowS3Tables = hasNarrowS3Tables || a.Catalog.IsS3Tables() && a.Database != ""
	}
	for i, a := range in.Allow {
		warn := func(argument, message string) { warnings = append(warnings, Problem{i, argument, message}) }
		p, onTables := profiles[a.Access]
		inGeneralBucket := onTables && a.Catalog.IsDefault()
		// A view whose database has no location of its own lands in the job's scratch location.
		if inGeneralBucket && a.Location == nil && len(p.objects) > 0 && !in.governs(a) && a.Access != MaterializedView {
			warn("location", "Without location this entry allows the tables' definitions in Glue and none of their "+
				"files in S3. Set location to the folder that holds them.")
		}
		if inGeneralBucket && a.Database == "" && hasNarrowS3Tables {
			warn("database", "Glue's ARNs cannot tell the whole default catalog from the catalogs under it, "+
				"so this entry's Glue actions also match every namespace of the table buckets that other entries "+
				"name. Name the databases to avoid that.")
		}
		if a.Location != nil && in.governs(a) && a.Access != LakeFormationRole {
			if a.Access == Read {
				warn("location", "location is not used: in Lake Formation mode a reader gets its files through Lake "+
					"Formation, and direct S3 access would bypass grants and filters.")
			} else if a.Access != Maintain {
				warn("location", "location gives direct S3 access, which Lake Formation's grants and filters do not "+
					"limit. Athena needs it to change Iceberg tables; "+
					"leave it out for engines that take their credentials from Lake Formation.")
			}
		}
		if a.Location != nil && strings.ContainsAny(a.Location.Prefix, "*?") {
			warn("location", "location is a folder, not a pattern: * and ? in it match only themselves. "+
				"Everything beneath the folder is already covered.")
		}
		if strings.ContainsAny(a.Database+strings.Join(a.Tables, ""), "*?") {
			warn("database", "Names are not patterns: * and ? in them match only themselves. "+
				"Leave out tables to allow a whole database.")
		}
		if a.Catalog.IsS3Tables() && !strings.HasPrefix(a.Catalog.Bucket, "aws") &&
			strings.Contains(a.Database+strings.Join(a.Tables, ""), "-") {
			warn("database", "Only the namespaces and tables that AWS makes in its own table buckets can have a hyphen "+
				"in their names, so this entry may match nothing. Was an underscore meant?")
		}
		if a.Access == MaterializedView && !hasSources {
			warn("tables", `This policy lets the definer write the view and read no other table. `+
				`Add an entry with access = "read" for the view's source tables.`)
		}
		if a.Access == CatalogAdmin && a.Catalog.IsS3Tables() {
			warn("catalog", "catalog_admin cannot be limited to one table bucket: it manages s3tablescatalog, "+
				"which holds them all. Leave catalog out, or use access = \"own\" for what is in this bucket.")
		}
		if a.Access == CatalogAdmin && in.governs(a) && in.LakeFormationRole == "" {
			warn("access", "Registering table buckets with Lake Formation needs iam:PassRole on the registration "+
				"role. Set lake_formation_role to include it.")
		}
	}
	if in.GlueJob != nil && in.GlueJob.Scratch == nil {
		warnings = append(warnings, Problem{-1, "glue_job", "Without scratch_location the job's role cannot read its " +
			"script. Set it here or on the provider."})
	}
	return warnings
}
