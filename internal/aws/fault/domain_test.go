package fault_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// storedMarks drops the text that is kept in AWS or passed to a job, and so cannot change.
var storedMarks = strings.NewReplacer(
	`"Part of the lakehouse_service_role "`, "",
	`"lakehouse_access_mode_switch"`, "",
	`"--lakehouse_statements"`, "",
	`"--lakehouse_record"`, "",
)

func TestDomainPackagesNameNoTerraformTypes(t *testing.T) {
	terraform := regexp.MustCompile(`lakehouse_\w*|depends_on`)
	internal, read := os.DirFS("../.."), 0
	err := fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		// A review reads plans, and so has to know their types.
		case name == "provider", name == "acctest", name == "review":
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go"), strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(internal, name)
		read++
		for _, word := range terraform.FindAllString(storedMarks.Replace(string(source)), -1) {
			t.Errorf("%s names %s; return a fault.Need, and let the provider give the advice", name, word)
		}
		return err
	})
	if err != nil || read == 0 {
		t.Fatalf("read %d files: %v", read, err)
	}
}
