// Command lakehouse reviews a plan for who gains and loses access, and audits who has it. It never writes to AWS.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/render"
)

var version = "dev"

// maxRetries is enough to ride out throttling, and gives up on an endpoint that is not there while somebody still waits.
const maxRetries = 8

// errRuleMatched gives the exit status 2.
var errRuleMatched = errors.New("--fail-on matched")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "lakehouse:", render.Line(err.Error()))
	if errors.Is(err, errRuleMatched) {
		os.Exit(2)
	}
	os.Exit(1)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lakehouse",
		Short: "See who gains and loses access to a lakehouse on AWS, and who has it",
		Long: `See who gains and loses access to a lakehouse on AWS, and who has it.

It finds credentials, Region and endpoints as the AWS CLI does, and never writes to AWS.
The exit status is 0, 1 for an error, or 2 when a rule of --fail-on matches.`,
		Example: `  terraform show -json tfplan | lakehouse review -
  lakehouse audit --database sales --table orders`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	var settings client.Settings
	root.PersistentFlags().StringVar(&settings.Profile, "profile", "", "the AWS profile to use")
	root.PersistentFlags().StringVar(&settings.Region, "region", "", "the AWS Region to use")
	root.AddCommand(reviewCommand(&settings), auditCommand(&settings))
	return root
}

// connect shows progress until done is called.
func connect(ctx context.Context, settings client.Settings) (clients *client.Clients, done func(), err error) {
	p := startProgress(os.Stderr, isTerminal(os.Stderr))
	settings.AppID, settings.MaxRetries, settings.Observe = "lakehouse/"+version, new(maxRetries), p.observe
	if clients, err = client.NewConnector(settings).Connect(ctx); err != nil {
		p.stop()
		return nil, nil, fmt.Errorf("cannot connect to AWS (check --profile, --region and the AWS_* variables): %w", err)
	}
	return clients, p.stop, nil
}

func isTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) && os.Getenv("TERM") != "dumb" }

// inColour follows https://no-color.org.
func inColour() bool { return isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" }

// format is a flag that takes one of a few names.
type format struct {
	name  string
	names []string
}

func formatFlag(cmd *cobra.Command, names ...string) *format {
	f := &format{names[0], names}
	cmd.Flags().Var(f, "format", "one of "+strings.Join(names, ", "))
	completeWith(cmd, "format", names)
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return "FORMAT" }

func (f *format) Set(text string) error {
	if f.name = strings.ToLower(text); !slices.Contains(f.names, f.name) {
		return fmt.Errorf("use one of %s", strings.Join(f.names, ", "))
	}
	return nil
}

func completeWith(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
