package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"terraform-provider-lakehouse/internal/acctest"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s:]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
)

// TestLinksLeadSomewhere checks each relative link of each page, and the heading that it names.
func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*.md", "contributing/*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(acctest.Root(), pattern))
		if len(pages) == 0 {
			t.Errorf("no page matches %s", pattern)
		}
		for _, page := range pages {
			for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
				if !leadsSomewhere(t, page, match[1]) {
					t.Errorf("%s links to %s, which does not exist", page, match[1])
				}
			}
		}
	}
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return fenced.ReplaceAllString(readFile(t, page), "")
}

func leadsSomewhere(t *testing.T, page, target string) bool {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if file != "" {
		page = filepath.Join(filepath.Dir(page), file)
	}
	if _, err := os.Stat(page); err != nil || anchor == "" {
		return err == nil
	}
	text := prose(t, page)
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return strings.Contains(text, `<a id="`+anchor+`">`)
}
