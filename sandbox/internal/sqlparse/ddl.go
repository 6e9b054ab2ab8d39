package sqlparse

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"lakehouse-sandbox/internal/sqldata"
)

func (p *parser) create() Statement {
	replace := p.accept("OR REPLACE")
	switch {
	case p.accept("MATERIALIZED VIEW"):
		return p.createMaterializedView(&CreateMaterializedView{Replace: replace})
	case p.accept("MANAGED MATERIALIZED VIEW"):
		return p.createMaterializedView(&CreateMaterializedView{Replace: replace, Managed: true})
	case p.accept("PROTECTED MULTI DIALECT VIEW"):
		return p.createView(&CreateView{Replace: replace, Protected: true})
	case p.accept("VIEW"):
		return p.createView(&CreateView{Replace: replace})
	case replace:
		p.expected("'VIEW'")
	case p.accept("DATABASE"), p.accept("SCHEMA"):
		return p.createDatabase()
	case p.accept("EXTERNAL TABLE"):
		return p.createTable(&CreateTable{External: true})
	case p.accept("TABLE"):
		return p.createTable(&CreateTable{})
	default:
		p.expected("'DATABASE', 'EXTERNAL', 'SCHEMA', 'TABLE', 'VIEW'")
	}
	return nil
}

func (p *parser) createDatabase() Statement {
	s := &CreateDatabase{IfNotExists: p.accept("IF NOT EXISTS"), Name: p.name(ddlQuotes)}
	if p.accept("COMMENT") {
		s.Comment = p.text()
	}
	if p.accept("LOCATION") {
		s.Location = p.text()
	}
	if p.accept("WITH DBPROPERTIES") {
		s.Properties = p.properties()
	}
	return s
}

func (p *parser) properties() map[string]string {
	properties := map[string]string{}
	p.list(func() {
		key := p.text()
		p.expect("=")
		properties[key] = p.text()
	})
	return properties
}

func (p *parser) column() sqldata.Field {
	field := sqldata.Field{Name: p.identifier(ddlQuotes), Type: p.dataType(0)}
	if p.dialect == Athena && p.peek().Is("NOT") {
		p.expected("')', ',', 'COMMENT'")
	}
	p.fieldOptions(&field)
	return field
}

func (p *parser) createTable(s *CreateTable) Statement {
	s.IfNotExists = p.accept("IF NOT EXISTS")
	s.Properties, s.SerDeProperties = map[string]string{}, map[string]string{}
	nameAt := p.at
	p.name(anyQuotes)
	quotes := queryQuotes
	if p.peek().Is("(") {
		quotes = ddlQuotes
	}
	p.at = nameAt
	s.Name = p.name(quotes)
	if quotes == ddlQuotes {
		p.list(func() { s.Columns = append(s.Columns, p.column()) })
	}
	if quotes == ddlQuotes || p.dialect == Spark {
		for p.tableClause(s) {
		}
	} else if p.accept("WITH") {
		p.list(func() { p.tableProperty(s) })
	}
	if len(s.Columns) == 0 {
		p.expect("AS")
		p.tableQuery(s)
	}
	for key, value := range s.Properties {
		if strings.EqualFold(key, "table_type") {
			s.Iceberg = strings.EqualFold(value, "iceberg")
			if !s.Iceberg && !strings.EqualFold(value, "hive") {
				p.lacks("tables of the type " + value)
			}
			delete(s.Properties, key)
		}
	}
	return s
}

func (p *parser) tableQuery(s *CreateTable) {
	for _, suffix := range []string{"WITH NO DATA", "WITH DATA"} {
		start := len(p.tokens) - len(strings.Fields(suffix))
		if tail := (&parser{tokens: p.tokens, at: start}); start > p.at && tail.accept(suffix) {
			p.tokens, s.NoData = p.tokens[:start], suffix == "WITH NO DATA"
			break
		}
	}
	s.Query = p.query()
}

func (p *parser) tableClause(s *CreateTable) bool {
	switch {
	case p.accept("COMMENT"):
		s.Comment = p.text()
	case p.accept("LOCATION"):
		s.Location = p.text()
	case p.accept("TBLPROPERTIES"):
		s.Properties = p.properties()
	case p.dialect == Spark && p.accept("USING"):
		s.Iceberg = true
		if !p.accept("iceberg") {
			p.lacks("tables other than Iceberg's with USING")
		}
	case p.accept("PARTITIONED BY"):
		p.list(func() {
			if p.peekAt(1).Kind == Word {
				s.PartitionColumns = append(s.PartitionColumns, p.column())
			} else {
				s.Partitions = append(s.Partitions, p.partition(ddlQuotes))
			}
		})
	case p.accept("STORED AS INPUTFORMAT"):
		s.InputFormat = p.text()
		p.expect("OUTPUTFORMAT")
		s.OutputFormat = p.text()
	case p.accept("STORED AS"):
		s.Format = p.identifier(anyQuotes)
	case p.accept("ROW FORMAT SERDE"):
		s.SerDe = p.text()
	case p.accept("ROW FORMAT DELIMITED"):
		p.delimiters(s)
	case p.accept("WITH SERDEPROPERTIES"):
		maps.Copy(s.SerDeProperties, p.properties())
	case p.peek().Is("CLUSTERED"):
		p.lacks("bucketed tables")
	default:
		return false
	}
	return true
}

// partition parses a column or a transform of one. DDL puts a width before the
// column and CREATE TABLE AS after it.
func (p *parser) partition(q quoting) Partition {
	first := p.peek()
	name := p.identifier(q)
	if !p.peek().Is("(") {
		return Partition{Column: name, Transform: "identity"}
	}
	field, width := Partition{Transform: strings.TrimSuffix(name, "s")}, 0
	p.list(func() {
		if p.peek().Kind == Number {
			width = p.integer()
		} else {
			field.Column = p.identifier(q)
		}
	})
	switch field.Transform {
	case "bucket", "truncate":
		field.Transform = fmt.Sprintf("%s[%d]", field.Transform, width)
	case "year", "month", "day", "hour":
	default:
		p.failAt(first, "Invalid partition field declaration: %s", name)
	}
	return field
}

// tableProperty parses one entry of CREATE TABLE AS's WITH list.
func (p *parser) tableProperty(s *CreateTable) {
	key := p.identifier(queryQuotes)
	p.expect("=")
	switch key {
	case "location", "external_location":
		s.Location = p.text()
		s.Properties[key] = s.Location
	case "format":
		s.Format = strings.ToLower(p.text())
	case "field_delimiter":
		s.SerDeProperties["field.delim"] = strings.ReplaceAll(p.text(), `\t`, "\t")
	case "bucketed_by", "bucket_count":
		p.lacks("bucketed tables")
	case "partitioning", "partitioned_by":
		p.expect("ARRAY [")
		for more := !p.peek().Is("]"); more; more = p.accept(",") {
			s.Partitions = append(s.Partitions, p.quotedPartition())
		}
		p.expect("]")
	default:
		if p.peekAt(1).Is(",", ")") {
			s.Properties[key] = p.next().Value
		} else {
			s.Properties[key] = p.until(",")
		}
	}
}

func (p *parser) quotedPartition() Partition {
	at := p.peek()
	source := p.text()
	tokens, err := Lex(source, Athena)
	inner := &parser{source: source, tokens: tokens, err: err}
	field := inner.partition(queryQuotes)
	if inner.err != nil || inner.peek().Kind != End {
		p.failAt(at, "Invalid partition field declaration: %s", source)
	}
	return field
}

func (p *parser) createView(s *CreateView) Statement {
	s.IfNotExists = p.dialect == Spark && p.accept("IF NOT EXISTS")
	s.Name = p.name(queryQuotes)
	if s.Protected {
		p.expect("SECURITY DEFINER")
	}
	p.expect("AS")
	s.Query = p.query()
	return s
}

func (p *parser) createMaterializedView(s *CreateMaterializedView) Statement {
	s.IfNotExists = p.accept("IF NOT EXISTS")
	s.Name = p.name(anyQuotes)
	for p.materializedViewClause(s) {
	}
	p.expect("AS")
	s.Query = p.query()
	return s
}

func (p *parser) materializedViewClause(s *CreateMaterializedView) bool {
	switch {
	case p.accept("COMMENT"):
		s.Comment = p.text()
	case p.accept("PARTITIONED BY"):
		p.list(func() { s.Partitions = append(s.Partitions, p.partition(ddlQuotes)) })
	case p.accept("TBLPROPERTIES"):
		s.Properties = p.properties()
	case p.accept("SCHEDULE"):
		s.Every, s.InMinutes = p.schedule()
	default:
		return false
	}
	return true
}

var scheduleUnits = map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}

func (p *parser) schedule() (every time.Duration, inMinutes bool) {
	p.expect("REFRESH EVERY")
	at := p.peek()
	count := p.integer()
	unit, ok := scheduleUnits[strings.TrimSuffix(strings.ToLower(p.peek().Value), "s")]
	if !ok {
		p.expected("'DAY', 'DAYS', 'HOUR', 'HOURS', 'MINUTE', 'MINUTES'")
	} else if count < 1 || time.Duration(count) > 100*365*24*time.Hour/unit {
		p.failAt(at, "the refresh interval %d is out of range", count)
	}
	p.next()
	return time.Duration(count) * unit, unit == time.Minute
}

func (p *parser) alterMaterializedView() Statement {
	s := &AlterMaterializedView{Name: p.name(anyQuotes)}
	if !p.accept("DROP SCHEDULE") {
		p.expect("ADD SCHEDULE")
		s.Every, s.InMinutes = p.schedule()
	}
	return s
}

func (p *parser) drop() Statement {
	switch {
	case p.accept("DATABASE"), p.accept("SCHEMA"):
		s := &DropDatabase{IfExists: p.accept("IF EXISTS"), Name: p.name(ddlQuotes)}
		s.Cascade = !p.accept("RESTRICT") && p.accept("CASCADE")
		return s
	case p.accept("TABLE"):
		s := &Drop{Object: TableObject, IfExists: p.accept("IF EXISTS"), Name: p.name(ddlQuotes)}
		p.accept("PURGE")
		return s
	case p.accept("VIEW"):
		return &Drop{Object: ViewObject, IfExists: p.accept("IF EXISTS"), Name: p.name(anyQuotes)}
	case p.accept("MATERIALIZED VIEW"):
		return &Drop{Object: MaterializedViewObject, IfExists: p.accept("IF EXISTS"), Name: p.name(anyQuotes)}
	default:
		p.expected("'DATABASE', 'SCHEMA', 'TABLE', 'VIEW'")
		return nil
	}
}

func (p *parser) alterTable() Statement {
	table := p.name(ddlQuotes)
	switch {
	case p.accept("ADD COLUMNS"):
		s := &AddColumns{Table: table}
		p.list(func() { s.Columns = append(s.Columns, p.column()) })
		return s
	case p.dialect == Spark && p.accept("ADD COLUMN"):
		return &AddColumns{Table: table, Columns: []sqldata.Field{p.column()}}
	case p.accept("DROP COLUMN"):
		return &DropColumn{Table: table, Column: p.identifier(ddlQuotes)}
	case p.accept("CHANGE"):
		p.accept("COLUMN")
		s := &ChangeColumn{Table: table, Column: p.identifier(ddlQuotes), To: p.column(), First: p.accept("FIRST")}
		if !s.First && p.accept("AFTER") {
			s.After = p.identifier(ddlQuotes)
		}
		return s
	case p.accept("SET TBLPROPERTIES"):
		return &SetProperties{Table: table, Set: p.properties()}
	case p.accept("UNSET TBLPROPERTIES"):
		s := &SetProperties{Table: table}
		p.list(func() { s.Unset = append(s.Unset, p.text()) })
		return s
	default:
		return p.alterPartitions(table)
	}
}

func (p *parser) show() Statement {
	in := func() bool { return p.accept("IN") || p.accept("FROM") }
	s := &Show{}
	switch {
	case p.accept("DATABASES"), p.accept("SCHEMAS"), p.accept("NAMESPACES"):
		s.What = ShowDatabases
	case p.accept("TABLES"):
		s.What = ShowTables
	case p.accept("VIEWS"):
		s.What = ShowViews
	case p.accept("COLUMNS IN"), p.accept("COLUMNS FROM"):
		s = &Show{What: ShowColumns, Name: p.name(anyQuotes)}
		if len(s.Name) == 1 && in() {
			s.Name = Name{p.identifier(anyQuotes), s.Name[0]}
		}
		return s
	case p.accept("TBLPROPERTIES"):
		s = &Show{What: ShowProperties, Name: p.name(anyQuotes)}
		if p.peek().Is("(") {
			p.list(func() { s.Pattern = p.text() })
		}
		return s
	case p.accept("PARTITIONS"):
		return &Show{What: ShowPartitions, Name: p.name(anyQuotes)}
	case p.accept("CREATE TABLE"):
		return &Show{What: ShowCreateTable, Name: p.name(anyQuotes)}
	case p.accept("CREATE VIEW"):
		return &Show{What: ShowCreateView, Name: p.name(anyQuotes)}
	default:
		p.expected("'COLUMNS', 'CREATE', 'DATABASES', 'PARTITIONS', 'SCHEMAS', 'TABLES', 'TBLPROPERTIES', 'VIEWS'")
	}
	if in() {
		s.Name = p.name(anyQuotes)
	}
	if p.accept("LIKE") || p.peek().Kind == Text {
		s.Pattern = p.text()
	}
	return s
}

func (p *parser) describe() Statement {
	if p.dialect == Spark && (p.accept("QUERY") || p.peek().Is("SELECT", "WITH")) {
		return &Describe{Query: p.query()}
	}
	for p.peek().Is("TABLE", "EXTENDED", "FORMATTED") && p.peekAt(1).IsName() {
		p.next()
	}
	return &Describe{Name: p.name(anyQuotes)}
}
