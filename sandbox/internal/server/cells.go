package server

import (
	"context"
	"fmt"
)

// cells answers who can read which cells of the default Region's Iceberg tables and views.
func (a *account) cells(body []byte) (any, error) {
	in := struct{ Roles []string }{[]string{"admin", "analyst", "etl"}}
	if len(body) > 0 {
		if err := decodeControl(body, &in); err != nil {
			return nil, fmt.Errorf(`%w; send names of roles, such as {"roles":["analyst"]}`, err)
		}
	}
	tables, failure := a.region(DefaultRegion).engine.Survey(context.Background(), in.Roles)
	if failure != nil {
		return nil, failure
	}
	return tables, nil
}
