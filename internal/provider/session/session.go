// Package session holds what the types of one configured provider share: the
// AWS clients, one of each service, and what the process remembers.
package session

import (
	"context"
	"sync"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/athena"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/enforcement"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/gluetables"
	"terraform-provider-lakehouse/internal/governance"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/mv"
	"terraform-provider-lakehouse/internal/roles"
	"terraform-provider-lakehouse/internal/s3tables"
	"terraform-provider-lakehouse/internal/s3tablescatalog"
	"terraform-provider-lakehouse/internal/sharing"
	"terraform-provider-lakehouse/internal/tablestore"
	"terraform-provider-lakehouse/internal/upkeep"
	"terraform-provider-lakehouse/internal/view"
)

// Session is one identity's way to AWS. Its services hold the locks and shared
// reads that order the resources of a run, so a provider has only one.
type Session struct {
	// Clients is embedded for its Scope and CallerARN.
	*client.Clients

	Access            *access.Reader
	Athena            athena.Runner
	Buckets           s3tables.Buckets
	Enforcement       *enforcement.Service
	Glue              *glue.Service
	GlueTables        *gluetables.Service
	Governance        *governance.Service
	LakeFormation     *lakeformation.Service
	MaterializedViews *mv.Service
	Roles             roles.Manager
	S3TablesCatalog   *s3tablescatalog.Service
	S3Tables          *s3tables.Tables
	Sharing           *sharing.Service
	// Tables holds S3Tables and GlueTables, for what is the same in both.
	Tables tablestore.Stores
	Upkeep upkeep.Keeper
	Views  *view.Service

	Handover Handover
	// These let the resources of one plan warn of, or refuse, what they do together.
	ContainerPlans ContainerPlans
	Overlap        Overlap
	AccessPlans    AccessPlans
}

// New makes one of each service. It sends no request.
func New(clients *client.Clients, queries athena.Settings) *Session {
	s := &Session{
		Clients: clients,
		Athena:  athena.New(clients, queries),
		Buckets: s3tables.NewBuckets(clients),
		Glue:    glue.New(clients),
		Roles:   roles.New(clients),
	}
	s.Upkeep = upkeep.New(clients, s.Glue, s.Athena)
	s.LakeFormation = lakeformation.New(clients, s.Glue)
	s.Access = access.NewReader(clients, s.Glue, s.LakeFormation)
	s.S3Tables = s3tables.NewTables(clients, s.Glue)
	s.GlueTables = gluetables.New(clients, s.Glue, s.LakeFormation, s.Access)
	s.Tables = tablestore.Stores{InBuckets: s.S3Tables, InDatabases: s.GlueTables}
	s.Views = view.New(clients, s.Glue, s.LakeFormation, s.Access, s.Athena)
	s.MaterializedViews = mv.New(clients, s.Glue, s.LakeFormation, s.Access, &s.Handover.ViewAccess)
	s.LakeFormation.SetCustodian(s.MaterializedViews)
	s.Governance = governance.New(clients, s.Glue, s.LakeFormation, s.Access, s.Tables)
	s.Sharing = sharing.New(clients, s.Glue, s.LakeFormation, s.Access)
	s.Enforcement = enforcement.New(s.Glue, s.LakeFormation, s.Access)
	s.S3TablesCatalog = s3tablescatalog.New(clients, s.Glue, s.LakeFormation, s.Access, s.Enforcement)
	return s
}

// Connector makes the Session when a call first needs AWS, so that a
// configuration which never reaches AWS needs no credentials.
type Connector struct {
	aws     *client.Connector
	queries athena.Settings

	once    sync.Once
	session *Session
}

// NewConnector reads no file and sends no request.
func NewConnector(settings client.Settings, queries athena.Settings) *Connector {
	return &Connector{aws: client.NewConnector(settings), queries: queries}
}

// Region returns the configured Region without looking for credentials.
func (c *Connector) Region(ctx context.Context) (string, error) { return c.aws.Region(ctx) }

// Connect returns the same Session to every caller.
func (c *Connector) Connect(ctx context.Context) (*Session, error) {
	clients, err := c.aws.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.once.Do(func() { c.session = New(clients, c.queries) })
	return c.session, nil
}
