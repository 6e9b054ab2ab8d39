package mv

import (
	"fmt"

	"terraform-provider-lakehouse/internal/catalog"
)

// ParseID reads the id of a materialized view, in any of the forms of catalog.SplitTableID.
func ParseID(id string) (catalogText, database, name string, err error) {
	catalogText, database, name, ok := catalog.SplitTableID(id)
	if !ok || CheckIdentifier(database) != nil || CheckIdentifier(name) != nil {
		return "", "", "", fmt.Errorf(`%q is not the id of a materialized view; `+
			`write "s3tablescatalog/BUCKET.DATABASE.NAME", or "DATABASE.NAME" in the default catalog`, id)
	}
	return catalogText, database, name, nil
}
