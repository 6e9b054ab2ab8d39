package fault

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command writes a cure's command on a line of its own, so that a shell takes each word as it is.
func Command(words ...string) string {
	line := "\n "
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line + "\n"
}
