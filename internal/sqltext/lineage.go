package sqltext

import "slices"

// maxColumns bounds a result, which "SELECT *, *" can double at each level.
const maxColumns = 10_000

// Output is one column of a query's result.
type Output struct {
	// Name is in lower case. It is empty if the engine makes one up, or if it is not known.
	Name string
	// Unnamed is the text of an expression that has no name and needs one, such as COUNT(*).
	Unnamed string
	// Origins are the columns whose values it shows. Those that only pick, join or group rows are not among them.
	Origins []Origin
}

// Origin is a column of a table that a query reads.
type Origin struct {
	// Table is a position in [Statement.Tables].
	Table int
	// Column is empty for all of the table's columns.
	Column string
	// Derived means that the values are worked on, as by SUM or a hash, and not copied.
	Derived bool
}

// Outputs returns the columns of a query's result. schemas runs parallel to
// [Statement.Tables] and holds each table's columns, or nil where they are not known.
// If the query is too hard to follow, exact is false, the outputs may be
// incomplete, and each is taken to show every column of every table.
func (s Statement) Outputs(schemas [][]string) (outputs []Output, exact bool) {
	r := &tracer{Statement: s, tables: s.Tables(), schemas: schemas, closing: map[int]int{}}
	if r.pairBrackets() {
		outputs = r.query(span{0, len(s.Tokens)}, nil)
	}
	if !r.tooHard && len(outputs) > 0 {
		return outputs, true
	}
	everything := make([]Origin, len(r.tables))
	for i := range everything {
		everything[i] = Origin{Table: i}
	}
	if len(outputs) == 0 {
		outputs = []Output{{}}
	}
	for i := range outputs {
		outputs[i].Origins = everything
	}
	return outputs, false
}

// tracer follows columns through one query. Where in doubt it counts a column
// as shown, and what it does not understand sets tooHard.
type tracer struct {
	Statement
	tables  []TableName
	schemas [][]string
	// closing holds, by the index of each opening bracket, that of its partner.
	closing map[int]int
	tooHard bool
}

// span is the tokens from one index up to, and without, another.
type span struct{ from, to int }

func (r *tracer) pairBrackets() bool {
	var open []int
	for i, t := range r.Tokens {
		switch {
		case t.Is("(", "["):
			open = append(open, i)
		case t.Is(")", "]") && len(open) == 0:
			return false
		case t.Is(")", "]"):
			r.closing[open[len(open)-1]], open = i, open[:len(open)-1]
		}
	}
	return len(open) == 0
}

// inside is what the bracket at open holds.
func (r *tracer) inside(open int) span { return span{open + 1, r.closing[open]} }

// after is the index after token i, or after its partner if it opens a bracket.
func (r *tracer) after(i int) int { return max(i, r.closing[i]) + 1 }

// find returns the first index of in, outside brackets, that matches, or else in.to.
func (r *tracer) find(in span, matches func(int) bool) int {
	for i := in.from; i < in.to; i = r.after(i) {
		if matches(i) {
			return i
		}
	}
	return in.to
}

// split cuts in at each token, outside brackets, that matches.
func (r *tracer) split(in span, matches func(int) bool) (parts []span) {
	for in.from <= in.to {
		end := r.find(in, matches)
		parts, in.from = append(parts, span{in.from, end}), end+1
	}
	return parts
}

func (r *tracer) isComma(i int) bool { return r.At(i).Is(",") }

// names lists the names in a span, such as the columns of an alias.
func (r *tracer) names(in span) (names []string) {
	for i := in.from; i < in.to; i++ {
		if r.At(i).IsName() {
			names = append(names, r.At(i).Name())
		}
	}
	return names
}

func (r *tracer) giveUp() []Output {
	r.tooHard = true
	return nil
}

// query reads [WITH ...] term [UNION term ...]. Its columns have the first term's names.
func (r *tracer) query(in span, outer *scope) (outputs []Output) {
	if r.At(in.from).Is("with") {
		in.from, outer = r.with(in, outer)
	}
	for n, part := range r.split(in, r.isSetOperator) {
		if n == 0 {
			outputs = r.term(part, outer)
			continue
		}
		if r.At(part.from).Is("all", "distinct") {
			part.from++
		}
		more := r.term(part, outer)
		if len(more) != len(outputs) {
			r.tooHard = true
			continue
		}
		for i := range outputs {
			outputs[i].Origins = union(outputs[i].Origins, more[i].Origins)
		}
	}
	return outputs
}

// with reads the queries that WITH names, and returns the index after them.
func (r *tracer) with(in span, outer *scope) (int, *scope) {
	named, i := &scope{outer: outer, queries: map[string][]Output{}}, in.from
	if r.At(i + 1).Is("recursive") {
		r.tooHard = true
		i++
	}
	for more := true; more && i < in.to; more = r.isComma(i) {
		name := r.At(i + 1).Name()
		i += 2
		var columns []string
		if r.At(i).Is("(") {
			columns, i = r.names(r.inside(i)), r.after(i)
		}
		if !r.At(i).Is("as") || !r.At(i+1).Is("(") {
			r.tooHard = true
			return in.to, named
		}
		named.queries[name] = r.renamed(r.query(r.inside(i+1), named), columns)
		i = r.after(i + 1)
	}
	return i, named
}

// renamed gives outputs the names of an alias's column list, if there is one.
func (r *tracer) renamed(outputs []Output, names []string) []Output {
	if len(names) == 0 {
		return outputs
	}
	r.tooHard = r.tooHard || len(names) != len(outputs)
	renamed := make([]Output, len(names))
	for i, name := range names {
		renamed[i].Name = name
		if i < len(outputs) {
			renamed[i].Origins = outputs[i].Origins
		}
	}
	return renamed
}

func (r *tracer) term(in span, outer *scope) []Output {
	switch first := r.At(in.from); {
	case in.from >= in.to:
		return r.giveUp()
	case first.Is("("):
		return r.query(r.inside(in.from), outer)
	case first.Is("table"):
		return r.star(r.from(span{in.from + 1, in.to}, outer), nil)
	case first.Is("values"):
		return r.values(span{in.from + 1, in.to}, outer)
	case !first.Is("select"):
		return r.giveUp()
	}
	list := span{in.from + 1, r.find(in, func(i int) bool { return r.opensFrom(i) || r.endsFrom(i) })}
	for r.At(list.from).Kind == Hint || r.At(list.from).Is("all", "distinct") {
		list.from++
	}
	sources := &scope{outer: outer}
	if list.to < in.to && r.opensFrom(list.to) {
		clause := span{list.to + 1, in.to}
		sources = r.from(span{clause.from, r.find(clause, r.endsFrom)}, outer)
	}
	return r.selectList(list, sources)
}

// values takes each column to show whatever any row mentions.
func (r *tracer) values(rows span, outer *scope) []Output {
	width := 1
	if r.At(rows.from).Is("(") {
		width = len(r.split(r.inside(rows.from), r.isComma))
	}
	return slices.Repeat([]Output{{Origins: r.mentioned(rows, outer)}}, width)
}

// union is a new slice with what either holds, once each.
func union(a, b []Origin) []Origin {
	both := slices.Clone(a)
	for _, origin := range b {
		if !slices.Contains(both, origin) {
			both = append(both, origin)
		}
	}
	return both
}

// Uses reports whether the query may depend on a column of the table at that position in [Statement.Tables]:
// it has the column's name, or its result takes all of the table's columns.
func (s Statement) Uses(table int, column string) bool {
	for i, t := range s.Tokens {
		if t.Name() == column && !s.Keyword(i-1, "as") {
			return true
		}
	}
	return s.TakesAll(table)
}

// TakesAll reports whether the query's result may have whichever columns that table has, as by SELECT *.
func (s Statement) TakesAll(table int) bool {
	outputs, _ := s.Outputs(nil)
	return slices.ContainsFunc(outputs, func(output Output) bool {
		return slices.ContainsFunc(output.Origins, func(o Origin) bool { return o.Table == table && o.Column == "" })
	})
}
