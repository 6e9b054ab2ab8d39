package glue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lakehouse-sandbox/internal/wire"
)

// This file follows https://docs.aws.amazon.com/lake-formation/latest/dg/views-api-usage.html: Glue has an engine
// validate a Data Catalog view after CreateTable or UpdateTable has answered, and only the view's status says how that ended.

const athenaValidation = "VIEW_VALIDATION_ATHENA"

var validationTime = wire.DurationSwitch("view_validation_duration", 50*time.Millisecond,
	"How long Glue takes to validate a Data Catalog view that is written through its API.")

// Validator returns the columns of a view's query, as its definer would run it in the view's database.
type Validator func(definer wire.Caller, workgroup, database, query string) ([]Column, error)

// ValidateWith sets the engine behind Athena's validation connections.
func (s *Service) ValidateWith(v Validator) { s.validator = v }

type connection struct {
	Name, ConnectionType string
	Description          string `json:",omitempty"`
	ConnectionProperties map[string]string
}

type connectionRequest struct {
	inCatalog
	ConnectionInput      *connection
	ConnectionName, Name string
	HidePassword         bool
}

func (s *Service) addConnectionOperations() {
	operation(s, "CreateConnection", wire.Write, s.createConnection)
	operation(s, "DeleteConnection", wire.Write, func(c *wire.Call, in *connectionRequest) (*wire.Empty, error) {
		_, err := s.useConnection(c.Caller, "DeleteConnection", in.ConnectionName)
		if err == nil {
			delete(s.connections, in.ConnectionName)
		}
		return nil, err
	})
	operation(s, "GetConnection", wire.EventualRead, func(c *wire.Call, in *connectionRequest) (*struct{ Connection *connection }, error) {
		found, err := s.useConnection(c.Caller, "GetConnection", in.Name)
		return &struct{ Connection *connection }{found}, err
	})
	s.env.AddInventory("glue:connection", func() []string { return slices.Collect(maps.Keys(s.connections)) })
}

func (s *Service) authorizeConnection(caller wire.Caller, action, name string) error {
	return s.iam.Authorize(caller, "glue:"+action, s.env.ARN("glue", "connection/"+name))
}

func (s *Service) useConnection(caller wire.Caller, action, name string) (*connection, error) {
	if err := s.authorizeConnection(caller, action, name); err != nil {
		return nil, err
	}
	if found := s.connections[name]; found != nil {
		return found, nil
	}
	return nil, notFound("Connection %s not found.", name)
}

func (s *Service) createConnection(c *wire.Call, in *connectionRequest) (*wire.Empty, error) {
	made := in.ConnectionInput
	if made == nil {
		return nil, errRequired("connectionInput")
	}
	switch err := cmp.Or(checkName("connectionInput.name", made.Name), s.authorizeConnection(c.Caller, "CreateConnection", made.Name)); {
	case err != nil:
		return nil, err
	case made.ConnectionType != athenaValidation:
		return nil, wire.Unsupportedf("connections of type %s", made.ConnectionType)
	case made.ConnectionProperties["WORKGROUP_NAME"] == "":
		return nil, invalid("A connection of type %s needs the property WORKGROUP_NAME.", athenaValidation)
	case s.connections[made.Name] != nil:
		return nil, failure(CodeAlreadyExists, "Connection %s already exists.", made.Name)
	}
	s.connections[made.Name] = made
	return nil, nil
}

// toValidate returns the view's Athena dialect if that names one of the account's connections.
// A view that names any other is taken unchecked, since the sandbox has no other kind.
func (s *Service) toValidate(in *TableInput) *ViewRepresentation {
	if in.ViewDefinition == nil {
		return nil
	}
	for _, r := range in.ViewDefinition.Representations {
		if r.Dialect == "ATHENA" && s.connections[r.ValidationConnection] != nil {
			return &r
		}
	}
	return nil
}

// startValidation makes in the view's definition once its query has passed. A view that fails stays as it was.
func (s *Service) startValidation(caller wire.Caller, t *Table, in TableInput, action string) {
	dialect := s.toValidate(&in)
	status := &tableStatus{Action: action, State: "IN_PROGRESS", RequestedBy: caller.SessionARN(), RequestTime: s.env.Timestamp()}
	status.UpdateTime, t.status = status.RequestTime, status
	s.env.After(validationTime.Get(s.env), func() {
		columns, err := s.validate(in.ViewDefinition.Definer, t.DatabaseName, dialect)
		status.UpdateTime = s.env.Timestamp()
		switch {
		case t.status != status:
		case err != nil:
			status.State, status.Error = "FAILED", &errorDetail{CodeInvalidInput, err.Error()}
		default:
			in.StorageDescriptor = &StorageDescriptor{Columns: columns}
			status.State, t.TableInput = "SUCCESS", in
			t.touch(status.UpdateTime)
		}
	})
}

// validate is documented: the definer trusts Glue and Lake Formation, and may pass the connection.
func (s *Service) validate(definer, database string, dialect *ViewRepresentation) ([]Column, error) {
	if _, err := s.iam.AssumeForService(definer, "lakeformation.amazonaws.com", "AWSLF-view"); err != nil {
		return nil, err
	}
	role, err := s.iam.AssumeForService(definer, servicePrincipal, "GlueViewValidation")
	if err != nil {
		return nil, err
	}
	role.Region = s.env.Region
	through, err := s.useConnection(role, "PassConnection", dialect.ValidationConnection)
	if err != nil {
		return nil, err
	}
	return s.validator(role, through.ConnectionProperties["WORKGROUP_NAME"], database, dialect.ViewOriginalText)
}

// updateValidated leaves a Data Catalog view as it is until its new query has passed.
func (s *Service) updateValidated(caller wire.Caller, t *Table, in TableInput) error {
	if t.status != nil && t.status.State == "IN_PROGRESS" {
		return failure(codeConcurrent, "The view %s is being validated.", t.Name)
	}
	if err := cmp.Or(checkTableInput(&in), s.checkCatalogView(caller, t.database, &in)); err != nil {
		return err
	}
	s.startValidation(caller, t, in, "UPDATE")
	return nil
}

// FailCreation records why Glue could not fill a managed materialized view.
func (t *Table) FailCreation(why string) {
	t.status = &tableStatus{
		Action: "CREATE", State: "FAILED", RequestedBy: t.CreatedBy, RequestTime: t.CreateTime, UpdateTime: t.UpdateTime,
		Error: &errorDetail{CodeInvalidInput, why},
	}
}
