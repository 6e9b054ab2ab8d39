package athena

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/athena/types"

	"terraform-provider-lakehouse/internal/catalog"
)

// Settings say where statements run and how their results are kept. Empty fields leave the choice to Athena.
type Settings struct {
	Workgroup      string
	OutputLocation string
	// Encryption is SSE_KMS if only KMSKey is given.
	Encryption types.EncryptionOption
	KMSKey     string
	// BucketOwner is the account that must own the results' bucket.
	BucketOwner string
}

// ParseEncryption reads a way of encrypting results, in any letter case.
func ParseEncryption(text string) (types.EncryptionOption, error) {
	option := types.EncryptionOption(strings.ToUpper(catalog.Trim(text)))
	if !slices.Contains(option.Values(), option) {
		return "", fmt.Errorf("%q is not a way to encrypt query results; write SSE_S3, SSE_KMS or CSE_KMS", text)
	}
	return option, nil
}

// CheckEncryption reports whether Encryption and KMSKey go together.
func (s Settings) CheckEncryption() error {
	switch keyless := s.Encryption == types.EncryptionOptionSseS3; {
	case keyless && s.KMSKey != "":
		return fmt.Errorf("%s takes no KMS key; leave the key out, or choose SSE_KMS", s.Encryption)
	case !keyless && s.Encryption != "" && s.KMSKey == "":
		return fmt.Errorf("%s needs a KMS key; give one, or choose SSE_S3", s.Encryption)
	}
	return nil
}

// results is nil if the workgroup decides everything.
func (s Settings) results() *types.ResultConfiguration {
	var c types.ResultConfiguration
	if s.OutputLocation != "" {
		c.OutputLocation = &s.OutputLocation
	}
	if s.BucketOwner != "" {
		c.ExpectedBucketOwner = &s.BucketOwner
	}
	switch {
	case s.KMSKey != "":
		c.EncryptionConfiguration = &types.EncryptionConfiguration{
			EncryptionOption: cmp.Or(s.Encryption, types.EncryptionOptionSseKms), KmsKey: &s.KMSKey,
		}
	case s.Encryption != "":
		c.EncryptionConfiguration = &types.EncryptionConfiguration{EncryptionOption: s.Encryption}
	}
	if c == (types.ResultConfiguration{}) {
		return nil
	}
	return &c
}

// DefaultWorkgroup is the one that every account has.
const DefaultWorkgroup = "primary"

// Workgroup is the one that statements run in.
func (r Runner) Workgroup() string { return cmp.Or(r.settings.Workgroup, DefaultWorkgroup) }
