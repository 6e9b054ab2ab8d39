package glue

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"lakehouse-sandbox/internal/iam"
	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/s3"
	"lakehouse-sandbox/internal/wire"
)

// The types of table optimizer.
const (
	compaction  = "compaction"
	retention   = "retention"
	orphanFiles = "orphan_file_deletion"
)

const (
	servicePrincipal = "glue.amazonaws.com"
	// maxFailedCompactions is documented: https://docs.aws.amazon.com/glue/latest/dg/optimizer-notes.html
	maxFailedCompactions = 4
	// compactionRate is assumed. AWS compacts when a table has enough small files.
	compactionRate = time.Hour
)

var (
	optimizerTypes = []string{compaction, retention, orphanFiles}

	switchOptimizersStay = wire.BoolSwitch("glue_optimizers_outlive_table", false,
		"A deleted table's optimizers stay, and work on the next table of its name. AWS's behaviour is unknown.")
)

type wrapped[T any] struct {
	Iceberg T `json:"icebergConfiguration"`
}

type compactionSettings struct {
	Strategy            string `json:"strategy,omitempty"`
	MinInputFiles       *int   `json:"minInputFiles,omitempty"`
	DeleteFileThreshold *int   `json:"deleteFileThreshold,omitempty"`
}

type retentionSettings struct {
	Days              *int  `json:"snapshotRetentionPeriodInDays,omitempty"`
	Snapshots         *int  `json:"numberOfSnapshotsToRetain,omitempty"`
	CleanExpiredFiles *bool `json:"cleanExpiredFiles,omitempty"`
	RunRateInHours    *int  `json:"runRateInHours,omitempty"`
}

type orphanSettings struct {
	Days           *int   `json:"orphanFileRetentionPeriodInDays,omitempty"`
	Location       string `json:"location,omitempty"`
	RunRateInHours *int   `json:"runRateInHours,omitempty"`
}

type optimizerConfiguration struct {
	RoleARN string `json:"roleArn"`
	Enabled bool   `json:"enabled"`
	VPC     *struct {
		Connection string `json:"glueConnectionName"`
	} `json:"vpcConfiguration,omitempty"`
	Compaction *wrapped[compactionSettings] `json:"compactionConfiguration,omitempty"`
	Retention  *wrapped[retentionSettings]  `json:"retentionConfiguration,omitempty"`
	Orphans    *wrapped[orphanSettings]     `json:"orphanFileDeletionConfiguration,omitempty"`
}

// runRate is nil where the configuration has none.
func (c *optimizerConfiguration) runRate() *int {
	switch {
	case c.Retention != nil:
		return c.Retention.Iceberg.RunRateInHours
	case c.Orphans != nil:
		return c.Orphans.Iceberg.RunRateInHours
	}
	return nil
}

type optimizerRun struct {
	EventType string    `json:"eventType"`
	Start     wire.Time `json:"startTimestamp"`
	End       wire.Time `json:"endTimestamp"`
	Error     string    `json:"error,omitempty"`
}

// optimizer checks on each run that its role could do the work. It rewrites and deletes nothing.
type optimizer struct {
	Type          string                 `json:"type"`
	Configuration optimizerConfiguration `json:"configuration"`
	Source        string                 `json:"configurationSource"`
	LastRun       *optimizerRun          `json:"lastRun,omitempty"`

	// since is the time of the last run or change.
	since    time.Time
	failures int
}

type optimizerKey struct {
	table Name
	kind  string
}

type optimizerRequest struct {
	inCatalog
	DatabaseName, TableName, Type string
	TableOptimizerConfiguration   *optimizerConfiguration
}

func (s *Service) addOptimizerOperations() {
	operation(s, "CreateTableOptimizer", wire.Write, s.createOptimizer)
	operation(s, "UpdateTableOptimizer", wire.Write, s.updateOptimizer)
	operation(s, "DeleteTableOptimizer", wire.Write, s.deleteOptimizer)
	operation(s, "GetTableOptimizer", wire.EventualRead, s.getOptimizer)
	operation(s, "BatchGetTableOptimizer", wire.EventualRead, s.batchGetOptimizers)
	operation(s, "ListTableOptimizerRuns", wire.EventualRead, s.listOptimizerRuns)
	s.env.AddInventory("glue:table_optimizer", func() (names []string) {
		for key := range s.optimizers {
			names = append(names, key.table.Database+"/"+key.table.Table+"/"+key.kind)
		}
		return names
	})
	s.OnDrop(func(t *Table) {
		for _, kind := range optimizerTypes {
			if !switchOptimizersStay.Get(s.env) {
				delete(s.optimizers, optimizerKey{t.FullName(), kind})
			}
		}
	})
}

// optimizedTable authorises a call, and returns its table and the optimizer's key.
func (s *Service) optimizedTable(c *wire.Call, action string, in *optimizerRequest, p lakeformation.Permission) (*Table, optimizerKey, error) {
	switch {
	case in.CatalogID == "":
		return nil, optimizerKey{}, errRequired("catalogId")
	case !slices.Contains(optimizerTypes, in.Type):
		return nil, optimizerKey{}, invalid("Type must be one of %v.", optimizerTypes)
	}
	t, err := s.useTable(c.Caller, action, Name{Catalog: in.CatalogID, Database: in.DatabaseName, Table: in.TableName}, p)
	if err != nil {
		return nil, optimizerKey{}, err
	}
	return t, optimizerKey{t.FullName(), in.Type}, nil
}

func (s *Service) findOptimizer(c *wire.Call, action string, in *optimizerRequest, p lakeformation.Permission) (*Table, *optimizer, error) {
	t, key, err := s.optimizedTable(c, action, in, p)
	if err != nil {
		return nil, nil, err
	}
	o := s.optimizers[key]
	if o == nil {
		return nil, nil, notFound("Table optimizer %s not found for table %s.", in.Type, t.Name)
	}
	s.runDue(t, o)
	return t, o, nil
}

// checkOptimizer has the two texts on which hashicorp/aws retries.
func (s *Service) checkOptimizer(caller wire.Caller, t *Table, in *optimizerRequest) error {
	config := in.TableOptimizerConfiguration
	switch {
	case config == nil:
		return errRequired("tableOptimizerConfiguration")
	case t.Iceberg == nil || t.S3Table != nil:
		return invalid("Table optimizers are supported only for Iceberg tables in general purpose buckets.")
	case config.RoleARN == "":
		return invalid("A table optimizer needs a role.")
	case config.Compaction != nil && in.Type != compaction, config.Retention != nil && in.Type != retention, config.Orphans != nil && in.Type != orphanFiles:
		return invalid("The configuration is not that of a %s optimizer.", in.Type)
	case config.runRate() != nil && (*config.runRate() < 3 || *config.runRate() > 168):
		return invalid("RunRateInHours must be between 3 and 168.")
	case config.Compaction != nil && !slices.Contains([]string{"", "binpack", "sort", "z-order"}, config.Compaction.Iceberg.Strategy):
		return invalid("Invalid compaction strategy: %s", config.Compaction.Iceberg.Strategy)
	}
	if err := s.iam.PassRole(caller, config.RoleARN, servicePrincipal); err != nil {
		return err
	}
	role, err := s.iam.AssumeForService(config.RoleARN, servicePrincipal, "GlueTableOptimizer")
	if err != nil {
		return wire.Deniedf("The role %s does not have the correct trust policies and is unable to be assumed by our service.", config.RoleARN)
	}
	if s.AuthorizeIAM(role, "GetTable", t.FullName()) != nil {
		return wire.Deniedf("The role %s does not have the proper IAM permissions to call Glue APIs.", config.RoleARN)
	}
	return nil
}

func (s *Service) createOptimizer(c *wire.Call, in *optimizerRequest) (*wire.Empty, error) {
	t, key, err := s.optimizedTable(c, "CreateTableOptimizer", in, lakeformation.Alter)
	if err == nil {
		err = s.checkOptimizer(c.Caller, t, in)
	}
	switch {
	case err != nil:
		return nil, err
	case s.optimizers[key] != nil:
		return nil, failure(CodeAlreadyExists, "Table optimizer %s already exists for table %s.", in.Type, t.Name)
	}
	s.optimizers[key] = &optimizer{Type: in.Type, Configuration: *in.TableOptimizerConfiguration, Source: "table", since: c.Now()}
	return nil, nil
}

// updateOptimizer replaces the whole configuration (assumed).
func (s *Service) updateOptimizer(c *wire.Call, in *optimizerRequest) (*wire.Empty, error) {
	t, o, err := s.findOptimizer(c, "UpdateTableOptimizer", in, lakeformation.Alter)
	if err == nil {
		err = s.checkOptimizer(c.Caller, t, in)
	}
	if err == nil {
		o.Configuration, o.since, o.failures = *in.TableOptimizerConfiguration, c.Now(), 0
	}
	return nil, err
}

func (s *Service) deleteOptimizer(c *wire.Call, in *optimizerRequest) (*wire.Empty, error) {
	t, _, err := s.findOptimizer(c, "DeleteTableOptimizer", in, lakeformation.Alter)
	if err == nil {
		delete(s.optimizers, optimizerKey{t.FullName(), in.Type})
	}
	return nil, err
}

type optimizerReply struct {
	inCatalog
	DatabaseName, TableName string
	TableOptimizer          *optimizer     `json:",omitempty"`
	TableOptimizerRuns      []optimizerRun `json:",omitzero"`
}

func (s *Service) getOptimizer(c *wire.Call, in *optimizerRequest) (*optimizerReply, error) {
	_, o, err := s.findOptimizer(c, "GetTableOptimizer", in, lakeformation.Describe)
	return &optimizerReply{inCatalog: in.inCatalog, DatabaseName: in.DatabaseName, TableName: in.TableName, TableOptimizer: o}, err
}

type optimizerRunsRequest struct {
	optimizerRequest
	paging
}

// listOptimizerRuns has only the last run.
func (s *Service) listOptimizerRuns(c *wire.Call, in *optimizerRunsRequest) (*optimizerReply, error) {
	_, o, err := s.findOptimizer(c, "ListTableOptimizerRuns", &in.optimizerRequest, lakeformation.Describe)
	reply := &optimizerReply{inCatalog: in.inCatalog, DatabaseName: in.DatabaseName, TableName: in.TableName, TableOptimizerRuns: []optimizerRun{}}
	if err == nil && o.LastRun != nil {
		reply.TableOptimizerRuns = append(reply.TableOptimizerRuns, *o.LastRun)
	}
	return reply, err
}

type batchOptimizerEntry struct {
	CatalogID string       `json:"catalogId"`
	Database  string       `json:"databaseName"`
	Table     string       `json:"tableName"`
	Type      string       `json:"type,omitempty"`
	Optimizer *optimizer   `json:"tableOptimizer,omitempty"`
	Error     *errorDetail `json:"error,omitempty"`
}

type batchOptimizersReply struct{ TableOptimizers, Failures []batchOptimizerEntry }

func (s *Service) batchGetOptimizers(c *wire.Call, in *struct{ Entries []batchOptimizerEntry }) (*batchOptimizersReply, error) {
	reply := &batchOptimizersReply{[]batchOptimizerEntry{}, []batchOptimizerEntry{}}
	for _, entry := range in.Entries {
		one := &optimizerRequest{inCatalog: inCatalog{entry.CatalogID}, DatabaseName: entry.Database, TableName: entry.Table, Type: entry.Type}
		_, o, err := s.findOptimizer(c, "BatchGetTableOptimizer", one, lakeformation.Describe)
		if err != nil {
			entry.Error = &errorDetail{wire.AsError(err).Code, wire.AsError(err).Message}
			reply.Failures = append(reply.Failures, entry)
			continue
		}
		entry.Type, entry.Optimizer = "", o
		reply.TableOptimizers = append(reply.TableOptimizers, entry)
	}
	return reply, nil
}

// runDue makes the runs that the account's clock has passed. They all end as one would now.
func (s *Service) runDue(t *Table, o *optimizer) {
	rate := compactionRate
	if o.Type != compaction {
		rate = time.Duration(*cmp.Or(o.Configuration.runRate(), new(24))) * time.Hour
	}
	due := int(s.env.Now().Sub(o.since) / rate)
	if !o.Configuration.Enabled || due == 0 {
		return
	}
	o.since = o.since.Add(time.Duration(due) * rate)
	o.LastRun = &optimizerRun{EventType: "completed", Start: wire.Time{Time: o.since}, End: wire.Time{Time: o.since}}
	err := s.tryRun(t, o)
	if err == nil {
		o.failures = 0
		return
	}
	o.LastRun.EventType, o.LastRun.Error = "failed", wire.AsError(err).Message
	o.failures += due
	// That a suspended optimizer reads as disabled is assumed: the guide says to enable it again.
	o.Configuration.Enabled = o.Type != compaction || o.failures < maxFailedCompactions
}

// tryRun checks what https://docs.aws.amazon.com/glue/latest/dg/optimization-prerequisites.html asks of the role.
func (s *Service) tryRun(t *Table, o *optimizer) error {
	role, err := s.iam.AssumeForService(o.Configuration.RoleARN, servicePrincipal, "GlueTableOptimizer")
	if err != nil {
		return err
	}
	role.Region = s.env.Region
	var access Access
	for _, p := range []lakeformation.Permission{lakeformation.Alter, lakeformation.Insert, lakeformation.Delete} {
		if access, err = s.Authorize(role, t, p); err != nil {
			return err
		}
	}
	bucket, prefix, _ := s3.ParseURL(strings.TrimRight(t.Location(), "/") + "/")
	for _, action := range []string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject"} {
		if err := s.s3.Authorize(access.Storage, action, bucket, prefix+"data/file"); err != nil {
			return err
		}
	}
	if sorts := o.Configuration.Compaction; sorts != nil && cmp.Or(sorts.Iceberg.Strategy, "binpack") != "binpack" &&
		t.Iceberg != nil && t.Iceberg.SortOrder().IsUnsorted() {
		return invalid("The %s strategy needs a sort order.", sorts.Iceberg.Strategy)
	}
	return s.s3.Authorize(access.Storage, "s3:ListBucket", bucket, "", iam.K("s3:prefix", prefix))
}
