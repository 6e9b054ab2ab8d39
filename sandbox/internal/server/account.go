package server

import (
	"sync"

	"lakehouse-sandbox/internal/athena"
	"lakehouse-sandbox/internal/engine"
	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/jobs"
	"lakehouse-sandbox/internal/kms"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/organizations"
	"lakehouse-sandbox/internal/ram"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/s3tables"
	"lakehouse-sandbox/internal/wire"
)

// Region is the services of one account in one Region. IAM and S3 are shared by the
// account's Regions in a partition.
type Region struct {
	Env           *wire.Env
	IAM           *iam.Service
	S3            *s3.Service
	S3Tables      *s3tables.Service
	Glue          *glue.Service
	LakeFormation *lakeformation.Service

	ram    *ram.Service
	engine *engine.Engine
}

// account holds one account's services and test controls. Its lock guards all of it.
type account struct {
	*wire.Account
	id         string
	partitions map[string]*partition
	regions    map[string]*Region
	requests   requestLog
	faults     faults
	lag        lag
	server     *Server
	// joined holds the accounts that share this one's lock, itself included, by id.
	joined map[string]*account

	firstUse sync.Once
	// used and waiting are guarded by the server's lock. Waiting holds the accounts to join on first use.
	used    bool
	waiting map[*account]bool
}

// partition holds the services that are not regional, and KMS, whose keys S3 uses in every Region.
type partition struct {
	env *wire.Env
	iam *iam.Service
	kms *kms.Service
	s3  *s3.Service
}

func (a *account) partition(name string) *partition {
	if p := a.partitions[name]; p != nil {
		return p
	}
	p := &partition{env: wire.NewEnv(wire.Scope{Partition: name, Region: homeRegions[name], Account: a.id}, a.Account)}
	p.iam = iam.New(p.env)
	p.iam.ApplyProfile()
	p.iam.ReachOthersWith(func(id string, f func(*iam.Service)) {
		// Holding one lock at a time keeps two accounts that call each other from deadlock.
		a.Unlocked(func() {
			other := a.server.account(id)
			other.Do(func() { f(other.partition(name).iam) })
		})
	})
	p.iam.SetPeers(peers[iam.Service]{a, func(other *account) *iam.Service { return other.partition(name).iam }})
	organizations.Route(p.env, p.iam)
	p.kms = kms.New(p.env, p.iam)
	p.s3 = s3.New(p.env, p.iam, p.kms)
	a.partitions[name] = p
	return p
}

// homeRegions holds the Region in which each partition's global services are signed.
var homeRegions = map[string]string{"aws": DefaultRegion, "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}

func (a *account) region(name string) *Region {
	if r := a.regions[name]; r != nil {
		return r
	}
	p := a.partition(wire.PartitionOf(name))
	r := &Region{Env: wire.NewEnv(wire.Scope{Partition: p.env.Partition, Region: name, Account: a.id}, a.Account), IAM: p.iam, S3: p.s3}
	r.S3Tables = s3tables.New(r.Env, r.IAM, r.S3, p.kms)
	r.ram = ram.New(r.Env, r.IAM, regionalPeers(a, name, func(r *Region) *ram.Service { return r.ram }))
	r.LakeFormation = lakeformation.New(r.Env, r.IAM, r.ram,
		regionalPeers(a, name, func(r *Region) *lakeformation.Service { return r.LakeFormation }))
	r.Glue = glue.New(r.Env, r.IAM, r.S3, r.S3Tables, r.LakeFormation, r.ram,
		regionalPeers(a, name, func(r *Region) *glue.Service { return r.Glue }))
	r.engine = engine.New(engine.Services{
		Env:           r.Env,
		IAM:           r.IAM,
		S3:            r.S3,
		S3Tables:      r.S3Tables,
		Glue:          r.Glue,
		LakeFormation: r.LakeFormation,
		Peers:         regionalPeers(a, name, func(r *Region) *engine.Engine { return r.engine }),
	})
	athena.New(r.engine)
	jobs.New(r.engine)
	a.regions[name] = r
	return r
}

// envFor returns the Env that holds a service's operations.
func (a *account) envFor(service, region string) *wire.Env {
	switch service {
	case "iam", "sts", "organizations", "kms", "s3", "s3control":
		return a.partition(wire.PartitionOf(region)).env
	}
	return a.region(region).Env
}
