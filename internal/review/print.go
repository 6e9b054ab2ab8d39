package review

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/render"
)

const (
	// mostLines is how many lines of one kind the text has, and mostUnfolded how many Markdown shows without a click.
	mostLines    = 30
	mostUnfolded = 10
	// mostMarkdown is the size of each of five sections, in a comment that GitHub limits to 65,536 characters.
	mostMarkdown = 12_000
	// few is how many names one cell has.
	few        = 3
	fewColumns = 6
)

// section is the lines of one kind.
type section struct {
	sign, colour string
	one, many    string
	count        int
	titles       []string
	// rows are names, but for the columns in prose.
	rows  [][]string
	prose []int
}

func (r *Report) sections() []section {
	changes := func(d Direction, s section) section {
		own := slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Direction != d })
		s.count, s.titles, s.rows, s.prose = len(own), []string{"Who", "On", "What", "Tags", "Because"}, changeRows(own), []int{2}
		return s
	}
	findings := func(all []Finding, s section) section {
		s.count, s.titles, s.prose = len(all), []string{"What", "Why", "Because"}, []int{1}
		for _, f := range all {
			s.rows = append(s.rows, []string{f.Object, f.Why, render.Some(f.Because, few)})
		}
		return s
	}
	gaps := section{sign: "?", colour: "35", one: "gap", many: "gaps", count: len(r.Gaps), titles: []string{"Not evaluated"}, prose: []int{0}}
	for _, gap := range r.Gaps {
		gaps.rows = append(gaps.rows, []string{gap})
	}
	return slices.DeleteFunc([]section{
		changes(Gain, section{sign: "+", colour: "1;33", one: "gain", many: "gains"}),
		changes(Loss, section{sign: "-", colour: "36", one: "loss", many: "losses"}),
		findings(r.Breaks, section{sign: "!", colour: "31", one: "break", many: "breaks"}),
		findings(r.DataLoss, section{sign: "x", colour: "1;31", one: "data loss", many: "data losses"}),
		gaps,
	}, func(s section) bool { return s.count == 0 })
}

// changeRows has one row for those who gain or lose the same on the same objects.
func changeRows(changes []Change) [][]string {
	type line struct{ who, on, what, tags, because string }
	group := func(lines []line, field func(*line) *string) (groups []line) {
		members := map[line][]string{}
		for _, l := range lines {
			member := *field(&l)
			if *field(&l) = ""; members[l] == nil {
				groups = append(groups, l)
			}
			members[l] = append(members[l], member)
		}
		for i, l := range groups {
			*field(&groups[i]) = strings.Join(members[l], "\x00")
		}
		return groups
	}
	var lines []line
	for _, c := range changes {
		lines = append(lines, line{access.ShortName(c.Principal), c.object, c.what(), c.tagList(), render.Some(c.Because, few)})
	}
	var rows [][]string
	some := func(joined string) string { return render.Some(strings.Split(joined, "\x00"), few) }
	for _, l := range group(group(lines, func(l *line) *string { return &l.who }), func(l *line) *string { return &l.on }) {
		rows = append(rows, []string{some(l.who), some(l.on), l.what, l.tags, l.because})
	}
	return rows
}

func (c Change) what() string {
	parts := []string{strings.Join(c.Permissions, ", ")}
	if c.reads() && !c.allColumns {
		parts[0] += " (" + render.Some(c.Columns, fewColumns) + ")"
	}
	switch {
	case c.Rows != AllRows:
		parts = append(parts, "where "+c.Rows)
	case c.Partly:
		parts = append(parts, "outside its filter")
	}
	if len(c.Grantable) > 0 {
		parts[len(parts)-1] += ";"
		parts = append(parts, "may grant "+strings.Join(c.Grantable, ", "))
	}
	return strings.TrimLeft(strings.Join(parts, " "), "; ")
}

// tagList has every value, so that one column's does not hide another's. A single column is shown with its own.
func (c Change) tagList() string {
	shown := c.Tagging
	if len(c.Columns) == 1 {
		shown.TagValues = nil
	}
	return render.Some(shown.Pairs(), fewColumns)
}

func (r *Report) summary() string {
	var counts []string
	for _, s := range r.sections() {
		counts = append(counts, render.Count(s.count, s.one, s.many))
	}
	switch found := strings.Join(counts, ", ") + "."; {
	case len(counts) == 0:
		return "This plan changes nobody's access."
	case len(r.Changes) > 0:
		return found
	case r.Complete:
		return "This plan changes nobody's access. " + found
	default:
		return "No change of access was found, but the review is incomplete. " + found
	}
}

func leftOut(n int) string {
	return fmt.Sprintf("and %s; --format json has them all", render.Count(n, "more line", "more lines"))
}

// Text prints gains first, and then a line that counts.
func (r *Report) Text(w io.Writer, colour bool) {
	sections := r.sections()
	for len(sections) > 0 {
		// Sections with the same columns line up.
		n := 1
		if len(sections) > 1 && slices.Equal(sections[0].titles, sections[1].titles) {
			n = 2
		}
		var rows [][]string
		for _, s := range sections[:n] {
			for _, row := range s.rows[:min(len(s.rows), mostLines)] {
				rows = append(rows, append([]string{s.sign + " " + s.one}, row...))
			}
		}
		lines := render.Aligned(rows)
		for _, s := range sections[:n] {
			shown := min(len(s.rows), mostLines)
			for _, line := range lines[:shown] {
				if label := s.sign + " " + s.one; colour {
					line = "\x1b[" + s.colour + "m" + label + "\x1b[0m" + line[len(label):]
				}
				fmt.Fprintln(w, line)
			}
			if lines = lines[shown:]; shown < len(s.rows) {
				fmt.Fprintln(w, " ", leftOut(len(s.rows)-shown))
			}
		}
		fmt.Fprintln(w)
		sections = sections[n:]
	}
	fmt.Fprintln(w, r.summary())
}

// Markdown fits in a comment on a pull request.
func (r *Report) Markdown(w io.Writer) {
	fmt.Fprintf(w, "**Access review:** %s\n", r.summary())
	for _, s := range r.sections() {
		title, folded := render.Count(s.count, s.one, s.many), len(s.rows) > mostUnfolded
		if folded {
			fmt.Fprintf(w, "\n<details><summary><b>%s</b></summary>\n\n", title)
		} else {
			fmt.Fprintf(w, "\n**%s**\n\n", title)
		}
		render.TableHead(w, s.titles...)
		size := 0
		for n, row := range s.rows {
			cells := make([]string, len(row))
			for i, text := range row {
				if cells[i] = render.Code(text); slices.Contains(s.prose, i) {
					cells[i] = render.Prose(text)
				}
			}
			line := render.TableRow(cells...)
			if size += len(line); size > mostMarkdown {
				fmt.Fprintf(w, "\n%s\n", leftOut(len(s.rows)-n))
				break
			}
			fmt.Fprint(w, line)
		}
		if folded {
			fmt.Fprint(w, "\n</details>\n")
		}
	}
}

// JSON prints the whole report.
func (r *Report) JSON(w io.Writer) error {
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(r)
}
