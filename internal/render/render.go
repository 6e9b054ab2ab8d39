// Package render keeps names as text in what the lakehouse command prints.
package render

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line is text on one line, without the characters that a terminal would act on or that reorder what follows.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return utf8.RuneError
		}
		return r
	}, strings.Join(strings.Fields(text), " "))
}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~#!$@]|://|(?i:www\\.)")

// Prose is a sentence for Markdown, in which nothing is markup or mentions anybody.
func Prose(text string) string {
	return markup.ReplaceAllStringFunc(Line(text), func(sign string) string {
		if sign == "@" || len(sign) > 1 {
			// A space of no width keeps a mention or a link from forming.
			return sign[:1] + "&#8203;" + sign[1:]
		}
		return `\` + sign
	})
}

// Code is a name for a cell of a Markdown table.
func Code(text string) string {
	if text = Line(text); text == "" {
		return ""
	}
	// A code span has no way to escape its fence, nor a table's bar after a backslash.
	if strings.ContainsAny(text, "`|<") {
		return Prose(text)
	}
	return "`" + text + "`"
}

// Cell is text for CSV, which no spreadsheet takes for a formula.
func Cell(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
		return "'" + text
	}
	return text
}

// Some joins the first few names, and counts the others.
func Some(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

// Count is n things, such as "1 gain" or "2 gains".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// Aligned is one line for each row, in columns. It leaves out a column that is empty throughout.
func Aligned(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		widths = append(widths, make([]int, max(0, len(row)-len(widths)))...)
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(Line(cell)))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			if widths[i] > 0 {
				lines[n] += fmt.Sprintf("%-*s  ", widths[i], Line(cell))
			}
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

// TableHead starts a Markdown table.
func TableHead(w io.Writer, titles ...string) {
	fmt.Fprintf(w, "%s|%s\n", TableRow(titles...), strings.Repeat("---|", len(titles)))
}

// TableRow takes cells that are Markdown already.
func TableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
