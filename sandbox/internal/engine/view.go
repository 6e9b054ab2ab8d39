package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"lakehouse-sandbox/internal/glue"
	"lakehouse-sandbox/internal/sqldata"
	"lakehouse-sandbox/internal/sqlparse"
	"lakehouse-sandbox/internal/wire"
)

const (
	prestoViewPrefix = "/* Presto View: "
	prestoViewSuffix = " */"
	maxViewDepth     = 16
)

var storedView = wire.ChoiceSwitch("athena_view_text",
	"How Athena stores a view's query: as it was written, or with other spacing and more parentheses. AWS's behaviour is unknown.",
	"original", "reformatted")

// prestoView is what Athena keeps, in base64, in a view's ViewOriginalText.
type prestoView struct {
	OriginalSQL string         `json:"originalSql"`
	Catalog     string         `json:"catalog"`
	Schema      string         `json:"schema"`
	Columns     []prestoColumn `json:"columns"`
}

type prestoColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// viewDefinition is a view's query, and the session that its names are resolved in.
type viewDefinition struct {
	query   string
	session Session
}

func (r *run) createView(s *sqlparse.CreateView) error {
	if r.Spark != nil {
		return unsupportedf("The sandbox creates views only through Athena")
	}
	p, err := r.placeOf(s.Name)
	if err != nil {
		return err
	}
	if p.inTableBucket() {
		return unsupportedf("Views cannot be created in a table bucket's catalog")
	}
	q, err := r.bind(s.Query, nil)
	if err != nil {
		return err
	}
	defer q.Close()
	if err := checkColumns(q.Columns); err != nil {
		return err
	}
	r.result.BytesScanned = 0
	in := r.viewInput(s, q)
	entry := r.Glue.Table(p.object)
	switch {
	case entry == nil:
		entry, err = r.Glue.CreateTable(r.Caller, p.database(), glue.NewTable{TableInput: in})
	case s.Replace && entry.IsView():
		entry, err = r.Glue.UpdateTable(r.Caller, p.database(), in)
	default:
		err = errExists(p)
	}
	if err == nil && s.Protected {
		r.views[entry.ID] = &viewDefinition{query: in.ViewDefinition.Representations[0].ViewOriginalText, session: r.Session}
	}
	return err
}

func (r *run) viewInput(s *sqlparse.CreateView, q *boundQuery) glue.TableInput {
	in := glue.TableInput{Name: s.Name.Last(), TableType: glue.TypeView, StorageDescriptor: &glue.StorageDescriptor{Columns: glueColumns(q.Columns)}}
	query := s.Query
	if storedView.Get(r.Env) == "reformatted" {
		query = "(" + respaced(query, sqlparse.Athena) + ")"
	}
	if s.Protected {
		in.ViewDefinition = &glue.ViewDefinition{
			Definer: r.Caller.ARN, IsProtected: true, SubObjects: r.arnsOf(q.sources),
			Representations: []glue.ViewRepresentation{{Dialect: "ATHENA", DialectVersion: "3", ViewOriginalText: query}},
		}
		return in
	}
	view := prestoView{OriginalSQL: query, Catalog: strings.ToLower(cmp.Or(r.Catalog, DefaultCatalog)), Schema: r.Database}
	for _, c := range q.Columns {
		view.Columns = append(view.Columns, prestoColumn{strings.ToLower(c.Name), c.Type.Trino()})
	}
	text, _ := json.Marshal(view) // strings only
	in.ViewOriginalText, in.ViewExpandedText = prestoViewPrefix+base64.StdEncoding.EncodeToString(text)+prestoViewSuffix, "/* Presto View */"
	in.Parameters = map[string]string{"presto_view": "true", "comment": "Presto View"}
	return in
}

// respaced writes a query that has been parsed with one space between its tokens, and no comments.
func respaced(query string, dialect sqlparse.Dialect) string {
	tokens, _ := sqlparse.Lex(query, dialect)
	words := make([]string, len(tokens))
	for i, t := range tokens {
		words[i] = query[t.Start:t.Stop]
	}
	return strings.Join(words, " ")
}

// validateView is a glue.Validator.
func (e *Engine) validateView(definer wire.Caller, workgroup, database, query string) (columns []glue.Column, err error) {
	if err := e.IAM.Authorize(definer, "athena:StartQueryExecution", e.Env.ARN("athena", "workgroup/"+workgroup)); err != nil {
		return nil, err
	}
	_, failure := e.start(context.Background(), Session{Caller: definer, Database: database}, func(r *run) error {
		q, err := r.bind(query, nil)
		if err != nil {
			return err
		}
		defer q.Close()
		columns = glueColumns(q.Columns)
		return checkColumns(q.Columns)
	})
	if failure != nil {
		return nil, errors.New(failure.Message)
	}
	return columns, nil
}

func (r *run) arnsOf(sources []*relation) []string {
	var arns []string
	for _, t := range sources {
		if arn := r.Glue.ARN(t.object); !slices.Contains(arns, arn) {
			arns = append(arns, arn)
		}
	}
	return arns
}

// definitionOf returns a view's query and the session that it runs in: the
// reader's for an Athena view, and the definer's for a Data Catalog view.
func (r *run) definitionOf(t *relation) (viewDefinition, error) {
	view := viewDefinition{session: Session{Caller: r.Caller, Catalog: athenaCatalog(t.object.Catalog), Database: t.object.Database}}
	if !t.entry.IsMultiDialectView {
		var stored prestoView
		text, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(strings.TrimPrefix(t.entry.ViewOriginalText, prestoViewPrefix), prestoViewSuffix))
		if err != nil || json.Unmarshal(text, &stored) != nil {
			return view, failf(TypeUser, "INVALID_VIEW: Invalid view JSON: %s", t)
		}
		view.query = stored.OriginalSQL
		view.session.Catalog, view.session.Database = cmp.Or(stored.Catalog, view.session.Catalog), cmp.Or(stored.Schema, view.session.Database)
		return view, nil
	}
	for _, representation := range t.entry.ViewDefinition.Representations {
		if representation.Dialect == "ATHENA" {
			view.query = representation.ViewOriginalText
		}
	}
	if made := r.views[t.entry.ID]; made != nil && made.query == view.query {
		view.session = made.session
	}
	view.session.Caller = wire.Caller{ARN: t.entry.ViewDefinition.Definer, Session: "AWSLF-view", Region: r.Env.Region}
	if view.query == "" {
		return view, failf(TypeUser, "INVALID_VIEW: Dialect ATHENA not present in view %s", t)
	}
	return view, nil
}

func (r *run) readView(t *relation) (*sqldata.Stream, error) {
	if r.Spark != nil {
		return nil, unsupportedf("The view %s is not in Spark's dialect", t)
	}
	if r.depth == maxViewDepth {
		return nil, failf(TypeUser, "VIEW_IS_RECURSIVE: View %s is recursive, or views nest more than %d deep", t, maxViewDepth)
	}
	if t.entry.IsMultiDialectView {
		r = r.at(t.object)
	}
	view, err := r.definitionOf(t)
	if err != nil {
		return nil, err
	}
	inner := r.as(view.session)
	inner.depth++
	table, err := inner.query(view.query, nil, maxWorkingBytes)
	if err != nil {
		failure := *asFailure(err)
		if r.depth == 0 {
			failure.Message = "INVALID_VIEW: Failed analyzing stored view '" + t.String() + "': " + failure.Message
		}
		return nil, &failure
	}
	if len(table.Columns) != len(t.columns) {
		return nil, failf(TypeUser, "VIEW_IS_STALE: View '%s' is stale or in invalid state: stored view column count (%d) does not match column count derived from the view query analysis (%d)",
			t, len(t.columns), len(table.Columns))
	}
	table.Columns = slices.Clone(table.Columns)
	for i, c := range t.columns {
		if actual := table.Columns[i]; narrows(actual.Type, c.Type) {
			return nil, failf(TypeUser, "VIEW_IS_STALE: View '%s' is stale or in invalid state: column [%s] of type %s projected from query view "+
				"at position %d cannot be coerced to column [%s] of type %s stored in view definition", t, actual.Name, actual.Type.Trino(), i, c.Name, c.Type.Trino())
		}
		table.Columns[i].Name = c.Name
	}
	return table.Stream(), nil
}

// narrows reports whether a number would have to lose range or digits, which Trino's coercions never do.
func narrows(from, to sqldata.Type) bool {
	within := func(first, last sqldata.Kind) bool {
		return first <= to.Kind && to.Kind < from.Kind && from.Kind <= last
	}
	return within(sqldata.TinyInt, sqldata.BigInt) || within(sqldata.Float, sqldata.Double) ||
		from.Kind == sqldata.Decimal && to.Kind == sqldata.Decimal && from.Precision > to.Precision
}
