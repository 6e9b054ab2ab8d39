package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

// DefaultMaxRetries is how often a throttled or failed request is sent again.
const DefaultMaxRetries = 15

// renewEarly keeps a request from being signed with credentials about to expire.
const renewEarly = time.Minute

// Settings say how to reach AWS. What they leave out comes from the standard
// AWS_* variables and shared files.
type Settings struct {
	Region                 string
	Profile                string
	AccessKey              string
	SecretKey              string
	Token                  string
	SharedConfigFiles      []string
	SharedCredentialsFiles []string
	// WebIdentity is assumed first, then each of AssumeRoles in turn.
	WebIdentity         *WebIdentity
	AssumeRoles         []AssumeRole
	AllowedAccountIDs   []string
	ForbiddenAccountIDs []string
	MaxRetries          *int
	Endpoints           Endpoints
	S3UsePathStyle      bool
	// UseFIPS and UseDualStack hold for each service whose endpoint is not replaced.
	UseFIPS, UseDualStack bool
	Proxy                 Proxy
	// CABundle names a PEM file of the certificates to trust in place of the system's.
	CABundle string
	// AppID is added to the User-Agent header.
	AppID string
	// Observe, if set, is told of every attempt.
	Observe func(context.Context, Attempt)
}

// Endpoints replace AWS's own URLs, service by service.
type Endpoints struct {
	Athena, Glue, IAM, LakeFormation, RAM, S3, S3Tables, STS string
}

// Session is what both ways of assuming a role have in common.
type Session struct {
	RoleARN    string
	Name       string
	Duration   time.Duration
	Policy     string
	PolicyARNs []string
}

// AssumeRole is one call of sts:AssumeRole.
type AssumeRole struct {
	Session
	ExternalID        string
	SourceIdentity    string
	Tags              map[string]string
	TransitiveTagKeys []string
}

// WebIdentity is a call of sts:AssumeRoleWithWebIdentity, with Token or else TokenFile.
type WebIdentity struct {
	Session
	Token     string
	TokenFile string
}

// GetIdentityToken reads the file anew each time, since its issuer rotates it.
func (w *WebIdentity) GetIdentityToken() ([]byte, error) {
	if w.Token != "" {
		return []byte(strings.TrimSpace(w.Token)), nil
	}
	token, err := os.ReadFile(expandHome(w.TokenFile))
	if err != nil {
		return nil, fmt.Errorf("reading the web identity token: %w", err)
	}
	return []byte(strings.TrimSpace(string(token))), nil
}

func (s Settings) load(ctx context.Context) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region),
		config.WithSharedConfigProfile(s.Profile),
		config.WithCredentialsCacheOptions(renewingEarly),
		config.WithHTTPClient(s.httpClient()),
		// A profile's role_arn and AWS_ROLE_ARN are assumed by clients that the SDK makes itself.
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) { o.Client = redirected(o.Client, s.Endpoints) }),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.Client = redirected(o.Client, s.Endpoints)
		}),
	}
	switch {
	case s.WebIdentity != nil:
		// The token is the credential, and the SDK's own chain would fail on a half-set AWS_WEB_IDENTITY_TOKEN_FILE.
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case s.AccessKey != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKey, s.SecretKey, s.Token)))
	}
	if s.UseFIPS {
		options = append(options, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if s.UseDualStack {
		options = append(options, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	if s.CABundle != "" {
		bundle, err := os.ReadFile(expandHome(s.CABundle))
		if err != nil {
			return aws.Config{}, fmt.Errorf("reading custom_ca_bundle: %w", err)
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	if len(s.SharedConfigFiles) > 0 {
		options = append(options, config.WithSharedConfigFiles(expandHomes(s.SharedConfigFiles)))
	}
	if len(s.SharedCredentialsFiles) > 0 {
		options = append(options, config.WithSharedCredentialsFiles(expandHomes(s.SharedCredentialsFiles)))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Config{}, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if cfg.Region == "" {
		return aws.Config{}, errors.New("no AWS Region: set AWS_REGION, region in the provider block, or --region for the lakehouse command")
	}
	if cfg.AppID == "" {
		cfg.AppID = s.AppID
	}
	return cfg, nil
}

// redirected points an STS client at the configured endpoint. The SDK also calls its options with no client yet.
func redirected[Client any](client Client, e Endpoints) Client {
	if made, ok := any(client).(*sts.Client); ok {
		client, _ = any(sts.New(made.Options(), e.forSTS)).(Client)
	}
	return client
}

// checkAccount refuses an account that the settings rule out.
func (s Settings) checkAccount(account string) error {
	switch {
	case slices.Contains(s.ForbiddenAccountIDs, account):
		return fmt.Errorf("%w: %s is in forbidden_account_ids", ErrWrongAccount, account)
	case len(s.AllowedAccountIDs) > 0 && !slices.Contains(s.AllowedAccountIDs, account):
		return fmt.Errorf("%w: %s is not in allowed_account_ids (%s)", ErrWrongAccount, account, strings.Join(s.AllowedAccountIDs, ", "))
	}
	return nil
}

// attempts prefers max_retries to AWS_MAX_ATTEMPTS, and that to the default.
func (s Settings) attempts(cfg aws.Config) int {
	switch {
	case s.MaxRetries != nil:
		return *s.MaxRetries + 1
	case cfg.RetryMaxAttempts > 0:
		return cfg.RetryMaxAttempts
	}
	return DefaultMaxRetries + 1
}

func (s Settings) assumeRoles(cfg *aws.Config) {
	if w := s.WebIdentity; w != nil {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(newSTS(*cfg, s.Endpoints), w.RoleARN, w,
			func(o *stscreds.WebIdentityRoleOptions) {
				o.RoleSessionName, o.Duration = w.Name, w.Duration
				o.Policy, o.PolicyARNs = Optional(w.Policy), w.policies()
			}), renewingEarly)
	}
	for _, r := range s.AssumeRoles {
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(newSTS(*cfg, s.Endpoints), r.RoleARN,
			func(o *stscreds.AssumeRoleOptions) {
				o.RoleSessionName, o.Duration = r.Name, r.Duration
				o.Policy, o.PolicyARNs = Optional(r.Policy), r.policies()
				o.ExternalID, o.SourceIdentity = Optional(r.ExternalID), Optional(r.SourceIdentity)
				o.TransitiveTagKeys = r.TransitiveTagKeys
				for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
					o.Tags = append(o.Tags, ststypes.Tag{Key: aws.String(key), Value: aws.String(r.Tags[key])})
				}
			}), renewingEarly)
	}
}

func (s Session) policies() []ststypes.PolicyDescriptorType {
	var policies []ststypes.PolicyDescriptorType
	for _, arn := range s.PolicyARNs {
		policies = append(policies, ststypes.PolicyDescriptorType{Arn: aws.String(arn)})
	}
	return policies
}

func renewingEarly(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewEarly }

func expandHomes(paths []string) []string {
	expanded := make([]string, len(paths))
	for i, path := range paths {
		expanded[i] = expandHome(path)
	}
	return expanded
}

func expandHome(path string) string {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
