package catalog

import (
	"fmt"
	"regexp"
	"strings"
)

// The rules are those of
// https://docs.aws.amazon.com/AmazonS3/latest/userguide/s3-tables-buckets-naming.html.
var (
	bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$`)
	namePattern   = regexp.MustCompile(`^[a-z0-9][a-z0-9_]{0,254}$`)
	// AWS's own namespaces can have hyphens, as b_BUCKET has for the metadata of a general-purpose bucket.
	existingNamePattern = regexp.MustCompile(`^[a-z0-9_][a-z0-9_-]{0,254}$`)

	reservedBucketPrefixes = []string{"xn--", "sthree-", "amzn-s3-demo-", "aws"}
	reservedBucketSuffixes = []string{"-s3alias", "--ol-s3", "--x-s3", "--table-s3"}
)

// CheckBucketName says why a new table bucket cannot have this name.
func CheckBucketName(name string) error {
	if err := checkBucketSpelling(name); err != nil {
		return err
	}
	for _, prefix := range reservedBucketPrefixes {
		if strings.HasPrefix(name, prefix) {
			return fmt.Errorf("table bucket name %q starts with %q, which AWS reserves; choose another start", name,
				prefix)
		}
	}
	for _, suffix := range reservedBucketSuffixes {
		if strings.HasSuffix(name, suffix) {
			return fmt.Errorf("table bucket name %q ends with %q, which AWS reserves; choose another ending", name,
				suffix)
		}
	}
	return nil
}

// checkBucketSpelling leaves out the reserved names, since AWS's own buckets
// carry them and can be referred to.
func checkBucketSpelling(name string) error {
	if bucketPattern.MatchString(name) {
		return nil
	}
	return spellingError("table bucket", name, bucketPattern, strings.NewReplacer("_", "-", ".", "-", " ", "-"),
		"3 to 63 lower-case letters, digits and hyphens, with a letter or digit at each end")
}

// CheckNamespaceName says why a new namespace cannot have this name.
func CheckNamespaceName(name string) error {
	if err := checkName("namespace", name); err != nil {
		return err
	}
	if strings.HasPrefix(name, "aws") {
		return fmt.Errorf(`namespace name %q starts with "aws", which AWS reserves; choose another start`, name)
	}
	return nil
}

// CheckTableName says why a new S3 table cannot have this name.
func CheckTableName(name string) error { return checkName("table", name) }

// CheckExistingName says why no namespace or S3 table can have this name, not even one that AWS made.
func CheckExistingName(name string) error {
	if existingNamePattern.MatchString(name) {
		return nil
	}
	return checkName("namespace or table", name)
}

// CheckGlueName says why a database, table or view of the default catalog cannot have this name. Glue would take more,
// but it folds upper case, and a dot, a slash or white space breaks ids, ARNs and Athena.
func CheckGlueName(name string) error {
	if existingNamePattern.MatchString(name) {
		return nil
	}
	return spellingError("the", name, existingNamePattern, strings.NewReplacer(".", "_", " ", "_"),
		"1 to 255 lower-case letters, digits, underscores and hyphens")
}

func checkName(kind, name string) error {
	if namePattern.MatchString(name) {
		return nil
	}
	return spellingError(kind, name, namePattern, strings.NewReplacer("-", "_", ".", "_", " ", "_"),
		"1 to 255 lower-case letters, digits and underscores, starting with a letter or digit")
}

func spellingError(kind, name string, pattern *regexp.Regexp, mend *strings.Replacer, rule string) error {
	problem := fmt.Sprintf("%s name %q is not allowed", kind, name)
	if name != strings.ToLower(name) {
		problem = fmt.Sprintf("%s name %q has upper-case letters", kind, name)
	}
	if mended := strings.Trim(mend.Replace(strings.ToLower(Trim(name))), "-_/"); pattern.MatchString(mended) {
		return fmt.Errorf("%s: AWS takes %s; write %q", problem, rule, mended)
	}
	return fmt.Errorf("%s: use %s", problem, rule)
}

var keyARN = regexp.MustCompile(`^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+$`)

// CheckKeyARN says why text is not the ARN of a KMS key.
func CheckKeyARN(text string) error {
	if keyARN.MatchString(Trim(text)) {
		return nil
	}
	return fmt.Errorf(`%q is not a KMS key's ARN; write "arn:aws:kms:REGION:ACCOUNT:key/ID", `+
		"since neither an alias nor a bare id works here", text)
}
