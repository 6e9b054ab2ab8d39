package glue

import (
	"cmp"
	"encoding/json"
	"iter"
	"regexp"
	"slices"

	"lakehouse-sandbox/internal/lakeformation"
	"lakehouse-sandbox/internal/wire"
)

var (
	switchViewWrites = wire.ChoiceSwitch("glue_mv_api_writes",
		"Which of DeleteTable and UpdateTable the Glue API accepts on a materialized view.",
		"delete_only", "both", "neither")
	switchViewText = wire.ChoiceSwitch("glue_mv_text",
		"Whether GetTable returns a materialized view's query as it was written, or not at all.",
		"as_written", "absent")
)

type tableRequest struct {
	inCatalog
	DatabaseName, Name         string
	TableInput                 *TableInput
	PartitionIndexes           []partitionIndex
	OpenTableFormatInput       *struct{ IcebergInput *icebergInput }
	UpdateOpenTableFormatInput *icebergUpdateInput
	VersionID                  string `json:"VersionId"`
	ViewUpdateAction           string
	AttributesToGet            []string
	IncludeStatusDetails       bool
	// These make no difference here: the sandbox keeps no old versions of a table, compares no dialects, and logs nothing.
	SkipArchive, Force bool
	AuditContext       json.RawMessage
}

func (in *tableRequest) name() Name {
	n := Name{Catalog: in.CatalogID, Database: in.DatabaseName, Table: in.Name}
	if n.Table == "" && in.TableInput != nil {
		n.Table = in.TableInput.Name
	}
	return n
}

func (s *Service) createTable(c *wire.Call, in *tableRequest) (*wire.Empty, error) {
	table := NewTable{TableInput: TableInput{Name: in.Name}}
	if in.TableInput != nil {
		table.TableInput = *in.TableInput
	}
	if err := checkRepresentations(&table.TableInput); err != nil {
		return nil, err
	}
	if format := in.OpenTableFormatInput; format != nil && format.IcebergInput != nil {
		if err := format.IcebergInput.define(&table); err != nil {
			return nil, err
		}
	} else if in.TableInput == nil {
		return nil, errRequired("tableInput")
	}
	for _, index := range in.PartitionIndexes {
		if err := index.check(table.PartitionKeys); err != nil {
			return nil, err
		}
	}
	t, err := s.CreateTable(c.Caller, in.name(), table)
	if err == nil {
		t.indexes = in.PartitionIndexes
	}
	if err == nil && s.toValidate(&t.TableInput) != nil {
		s.startValidation(c.Caller, t, t.TableInput, "CREATE")
	}
	return nil, err
}

func errMaterializedView(operation string) error {
	return invalid("%s is not supported on a materialized view.", operation)
}

func (s *Service) updateTable(c *wire.Call, in *tableRequest) (*wire.Empty, error) {
	t, err := s.useTable(c.Caller, "UpdateTable", in.name(), lakeformation.Alter, "PutTableData", "UpdateTableMetadataLocation")
	switch {
	case err != nil:
		return nil, err
	case t.IsMaterializedView && switchViewWrites.Get(s.env) != "both":
		return nil, errMaterializedView("UpdateTable")
	case in.VersionID != "" && in.VersionID != t.VersionID:
		return nil, failure(codeConcurrent, "Update table failed due to concurrent modifications.")
	case in.UpdateOpenTableFormatInput != nil:
		updates, err := in.UpdateOpenTableFormatInput.updates(t.Iceberg)
		if err != nil {
			return nil, err
		}
		return nil, s.Commit(c.Caller, t, updates)
	case in.TableInput == nil:
		return nil, errRequired("tableInput")
	}
	if view := in.TableInput.ViewDefinition; view != nil && t.IsMultiDialectView {
		merged, err := mergeRepresentations(t.ViewDefinition.Representations, view.Representations, in.ViewUpdateAction)
		if err == nil && in.ViewUpdateAction != "DROP" {
			err = checkRepresentations(in.TableInput)
		}
		if err != nil {
			return nil, err
		}
		view.Representations = merged
		if s.toValidate(in.TableInput) != nil {
			return nil, s.updateValidated(c.Caller, t, *in.TableInput)
		}
	}
	return nil, s.replace(c.Caller, t, *in.TableInput)
}

func (s *Service) deleteTable(c *wire.Call, in *tableRequest) (*wire.Empty, error) {
	t, err := s.useTable(c.Caller, "DeleteTable", in.name(), lakeformation.Drop, "DeleteTable")
	switch {
	case err != nil:
		return nil, err
	case t.IsMaterializedView && switchViewWrites.Get(s.env) == "neither":
		return nil, errMaterializedView("DeleteTable")
	}
	s.drop(c.Caller, t)
	return nil, nil
}

type tableStatus struct {
	Action, State string
	RequestedBy   string `json:",omitempty"`
	RequestTime   wire.Time
	UpdateTime    wire.Time
	Error         *errorDetail `json:",omitempty"`
}

// tableOutput is the API's Table.
type tableOutput struct {
	Table
	IsRegisteredWithLakeFormation bool
	IcebergTableMetadata          *icebergMetadata `json:",omitempty"`
	Status                        *tableStatus     `json:",omitempty"`
}

func (s *Service) describeTable(caller wire.Caller, t *Table, in *tableRequest) tableOutput {
	s = s.home(t.FullName())
	out := tableOutput{Table: *t}
	if len(in.AttributesToGet) > 0 && !slices.Contains(in.AttributesToGet, "DEFAULT") && !slices.Contains(in.AttributesToGet, "LATEST_ICEBERG_METADATA") {
		out.TableInput = TableInput{Name: t.Name}
		if slices.Contains(in.AttributesToGet, "TABLE_TYPE") {
			out.TableType = t.TableType
		}
		return out
	}
	_, out.IsRegisteredWithLakeFormation = s.lf.Registration(s.storageARN(t.database.catalog, t.Location()))
	if t.StorageDescriptor != nil {
		out.StorageDescriptor = new(*t.StorageDescriptor)
		out.StorageDescriptor.Columns = s.VisibleColumns(caller, t, t.StorageDescriptor.Columns)
	}
	if t.Iceberg != nil && slices.Contains(in.AttributesToGet, "LATEST_ICEBERG_METADATA") {
		out.IcebergTableMetadata = describeIceberg(t.Iceberg)
	}
	if t.ViewDefinition == nil {
		return out
	}
	if in.IncludeStatusDetails {
		out.Status = cmp.Or(t.status, &tableStatus{
			Action: "CREATE", State: "SUCCESS", RequestedBy: t.CreatedBy, RequestTime: t.CreateTime, UpdateTime: t.UpdateTime,
		})
	}
	hideText := t.IsMaterializedView && switchViewText.Get(s.env) == "absent"
	if hideText {
		out.ViewOriginalText, out.ViewExpandedText = "", ""
	}
	out.ViewDefinition = new(*t.ViewDefinition)
	out.ViewDefinition.Representations = slices.Clone(t.ViewDefinition.Representations)
	for i, r := range out.ViewDefinition.Representations {
		// Observed: the text of a validated Athena view can read back null.
		if hideText || r.Dialect == "ATHENA" && r.ValidationConnection != "" {
			r.ViewOriginalText, r.ViewExpandedText = "", ""
			out.ViewDefinition.Representations[i] = r
		}
	}
	return out
}

type tableReply struct{ Table tableOutput }

func (s *Service) getTable(c *wire.Call, in *tableRequest) (*tableReply, error) {
	t, err := s.readTable(c.Caller, in.name())
	// Observed in the default catalog: GetTable does not say whether the table or its database is missing.
	if wire.IsCode(err, CodeNotFound) && s.canonical(in.name()).Catalog == s.root.id {
		return nil, notFound("Entity Not Found")
	} else if err != nil {
		return nil, err
	}
	return &tableReply{s.describeTable(c.Caller, t, in)}, nil
}

type tablesRequest struct {
	tableRequest
	paging
	Expression string
}

type tablesReply struct {
	TableList []tableOutput
	NextToken string `json:",omitempty"`
}

// loneStar finds a * that does not follow a dot, which Glue reads as Hive does: any text.
var loneStar = regexp.MustCompile(`(^|[^.])\*`)

func (s *Service) getTables(c *wire.Call, in *tablesRequest) (*tablesReply, error) {
	pattern, err := regexp.Compile("(?i)^(?:" + loneStar.ReplaceAllString(cmp.Or(in.Expression, "*"), "$1.*") + ")$")
	if err != nil {
		return nil, invalid("Expression is not a valid pattern: %s", in.Expression)
	}
	if len(in.AttributesToGet) > 0 && !slices.Contains(in.AttributesToGet, "NAME") {
		return nil, invalid("AttributesToGet must include NAME.") // documented
	}
	d, visible, err := s.listTables(c.Caller, in.name())
	if err != nil {
		return nil, err
	}
	tables, next, err := wire.PageFrom(c, in.upTo(maxPage), func(start string) iter.Seq2[string, *Table] {
		return d.tables.from(start, func(t *Table) bool { return pattern.MatchString(t.Name) && visible(t) })
	})
	reply := &tablesReply{[]tableOutput{}, next}
	for _, t := range tables {
		reply.TableList = append(reply.TableList, s.describeTable(c.Caller, t, &in.tableRequest))
	}
	return reply, err
}
