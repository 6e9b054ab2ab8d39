// Package client turns the provider's configuration into AWS clients that
// share one identity, one HTTP client and one retry policy.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/athena"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/lakeformation"
	"github.com/aws/aws-sdk-go-v2/service/ram"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3tables"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"terraform-provider-lakehouse/internal/aws/consistency"
	"terraform-provider-lakehouse/internal/catalog"
)

// ErrWrongAccount means that the credentials belong to an account the configuration rules out.
var ErrWrongAccount = errors.New("the credentials are for an account that is not allowed")

// Clients are the AWS clients of one identity.
type Clients struct {
	Athena        *athena.Client
	Glue          *glue.Client
	IAM           *iam.Client
	LakeFormation *lakeformation.Client
	RAM           *ram.Client
	S3            *s3.Client
	S3Tables      *s3tables.Client
	STS           *sts.Client

	// Config has the credentials and the HTTP client, for requests that the SDK lacks.
	Config aws.Config
	Scope  catalog.Scope
	// CallerARN is what STS calls the caller: for a role, its assumed-role ARN.
	CallerARN string

	sender *sender
}

// Connector makes Clients when a call first needs them, so that a
// configuration which never reaches AWS needs no credentials.
type Connector struct {
	settings Settings
	clients  consistency.Reads[struct{}, connection]
}

type connection struct {
	clients *Clients
	err     error
}

// NewConnector reads no file and sends no request.
func NewConnector(settings Settings) *Connector { return &Connector{settings: settings} }

// Region returns the configured Region without looking for credentials.
func (c *Connector) Region(ctx context.Context) (string, error) {
	cfg, err := c.settings.load(ctx)
	return cfg.Region, err
}

// Connect finds credentials and asks STS whose they are, once. A failure stands
// too: it has had its retries, and every resource would otherwise wait them out again.
func (c *Connector) Connect(ctx context.Context) (*Clients, error) {
	made, err := c.clients.Get(ctx, struct{}{}, func(ctx context.Context) (connection, error) {
		clients, err := c.connect(ctx)
		return connection{clients, err}, ctx.Err()
	})
	return made.clients, cmp.Or(err, made.err)
}

func (c *Connector) connect(ctx context.Context) (*Clients, error) {
	s := c.settings
	cfg, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	sender := newSender(s.attempts(cfg), s.Observe)
	sender.install(&cfg)
	s.assumeRoles(&cfg)
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, fmt.Errorf("no usable AWS credentials (set profile, or access_key and secret_key, or the AWS_* variables): %w", err)
	}

	clients := newClients(cfg, s)
	clients.sender = sender
	who, err := clients.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return nil, fmt.Errorf("checking the AWS credentials: %w", err)
	}
	account := aws.ToString(who.Account)
	if err := s.checkAccount(account); err != nil {
		return nil, err
	}
	clients.CallerARN = aws.ToString(who.Arn)
	caller, err := arn.Parse(clients.CallerARN)
	if err != nil {
		return nil, fmt.Errorf("reading the caller's ARN %q: %w", clients.CallerARN, err)
	}
	clients.Scope = catalog.Scope{Partition: caller.Partition, Region: cfg.Region, Account: account}
	return clients, nil
}

func newClients(cfg aws.Config, s Settings) *Clients {
	e := s.Endpoints
	return &Clients{
		Config: cfg,
		Athena: athena.NewFromConfig(cfg, func(o *athena.Options) {
			override(e.Athena, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		Glue: glue.NewFromConfig(cfg, func(o *glue.Options) {
			override(e.Glue, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		IAM: iam.NewFromConfig(cfg, func(o *iam.Options) {
			override(e.IAM, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		LakeFormation: lakeformation.NewFromConfig(cfg, func(o *lakeformation.Options) {
			override(e.LakeFormation, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		RAM: ram.NewFromConfig(cfg, func(o *ram.Options) {
			override(e.RAM, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		S3Tables: s3tables.NewFromConfig(cfg, func(o *s3tables.Options) {
			override(e.S3Tables, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		}),
		STS: newSTS(cfg, e),
		S3: s3.NewFromConfig(cfg, func(o *s3.Options) {
			override(e.S3, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
			o.UsePathStyle = s.S3UsePathStyle
			// The SDK would write this to standard error, which Terraform shows as provider output.
			o.DisableLogOutputChecksumValidationSkipped = true
		}),
	}
}

func newSTS(cfg aws.Config, e Endpoints) *sts.Client { return sts.NewFromConfig(cfg, e.forSTS) }

func (e Endpoints) forSTS(o *sts.Options) {
	override(e.STS, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
}

// override sets a service's endpoint, if url is one. An endpoint from anywhere is
// used as it is given: the SDK would refuse it together with FIPS or dual-stack.
func override(url string, endpoint **string, fips *aws.FIPSEndpointState, dualStack *aws.DualStackEndpointState) {
	if *endpoint = cmp.Or(Optional(url), *endpoint); *endpoint != nil {
		*fips, *dualStack = aws.FIPSEndpointStateDisabled, aws.DualStackEndpointStateDisabled
	}
}

// Optional is a member of a request that an empty text leaves out.
func Optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
