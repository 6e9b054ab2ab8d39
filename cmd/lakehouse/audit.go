package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-lakehouse/internal/access"
	"terraform-provider-lakehouse/internal/audit"
	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/aws/fault"
	"terraform-provider-lakehouse/internal/catalog"
	"terraform-provider-lakehouse/internal/glue"
	"terraform-provider-lakehouse/internal/lakeformation"
	"terraform-provider-lakehouse/internal/principal"
	"terraform-provider-lakehouse/internal/render"
)

// auditFlags narrow an audit.
type auditFlags struct {
	catalog, database, table string
	principals               []string
}

func auditCommand(settings *client.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Say who can read which tables, and why",
		Long: `Say who can read which tables, and why.

It covers every catalog of the account and Region, with the permissions on databases and catalogs.
--catalog, --database and --table leave out the permissions on what lies above them, except SUPER_USER, which reaches tables.
What cannot be evaluated is listed as a gap.`,
		Example: `  lakehouse audit --database sales --table orders
  lakehouse audit --principal role/analyst --format csv
  lakehouse audit --format html > audit.html`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var only auditFlags
	output := formatFlag(cmd, "text", "markdown", "json", "csv", "html", "mermaid")
	cmd.Flags().StringVar(&only.catalog, "catalog", "", "only this `CATALOG`: s3tablescatalog/BUCKET, or the account's id for the default one")
	cmd.Flags().StringVar(&only.database, "database", "", "only the databases and namespaces of this `NAME`")
	cmd.Flags().StringVar(&only.table, "table", "", "only the tables and views of this `NAME`, or DATABASE.NAME")
	cmd.Flags().StringArrayVar(&only.principals, "principal", nil, "only this `PRINCIPAL`: an ARN, role/NAME or user/NAME; may be repeated")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		clients, done, err := connect(cmd.Context(), *settings)
		if err != nil {
			return err
		}
		defer done()
		in, principals, err := only.resolve(clients.Scope)
		if err != nil {
			return err
		}
		dataCatalog := glue.New(clients)
		snapshot, err := access.NewReader(clients, dataCatalog, lakeformation.New(clients, dataCatalog)).Survey(cmd.Context(), in, principals)
		if errors.Is(err, fault.ErrNotFound) {
			return fmt.Errorf("account %s has no such catalog, database or table in %s; check --catalog, --database, --table and --region",
				clients.Scope.Account, clients.Scope.Region)
		} else if err != nil {
			return err
		}
		found := audit.New(clients.Scope, snapshot)
		done()
		return printAudit(found, output.name)
	}
	return cmd
}

func printAudit(found *audit.Audit, format string) (err error) {
	out := bufio.NewWriterSize(os.Stdout, 1<<16)
	switch format {
	case "text":
		found.Text(out, inColour())
	case "markdown":
		found.Markdown(out)
	case "json":
		found.JSON(out)
	case "html":
		err = found.HTML(out)
	case "mermaid":
		found.Mermaid(out)
	default:
		found.CSV(out)
	}
	if format == "csv" || format == "mermaid" {
		for _, gap := range found.Gaps {
			fmt.Fprintln(os.Stderr, "gap:", render.Line(gap))
		}
	}
	return errors.Join(err, out.Flush())
}

func (f auditFlags) resolve(scope catalog.Scope) (in catalog.Table, principals []principal.ID, err error) {
	in.Database, in.Name = lakeformation.Fold(f.database), lakeformation.Fold(f.table)
	if database, name, both := strings.Cut(in.Name, "."); both && in.Database == "" {
		in.Database, in.Name = database, name
	}
	if f.catalog != "" {
		ref, err := catalog.ParseWithParent(f.catalog)
		if bucket, notOne := catalog.ParseBucket(f.catalog); err != nil && notOne == nil {
			ref, err = bucket, nil
		}
		if err == nil {
			in.Catalog, err = scope.Resolve(ref)
		}
		if err != nil {
			return in, nil, fmt.Errorf("--catalog: %w", err)
		}
	}
	for _, text := range f.principals {
		p, err := principal.Parse(text)
		if name := catalog.Trim(text); err != nil && name != "" && !strings.Contains(name, ":") {
			if !strings.HasPrefix(name, "role/") && !strings.HasPrefix(name, "user/") {
				name = "role/" + name
			}
			p, err = principal.Parse(scope.IAMARN(name))
		}
		if err != nil {
			return in, nil, fmt.Errorf("--principal: %w", err)
		}
		principals = append(principals, p)
	}
	return in, principals, nil
}
