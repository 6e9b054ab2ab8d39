package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-lakehouse/internal/aws/client"
	"terraform-provider-lakehouse/internal/planfile"
	"terraform-provider-lakehouse/internal/review"
)

func reviewCommand(settings *client.Settings) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "review PLAN.json",
		Short: "Say who gains and loses access by a plan, what breaks, and what data is lost",
		Long: fmt.Sprintf(`Say who gains and loses access by a plan, what breaks, and what data is lost.

PLAN.json is the output of terraform show -json or tofu show -json, of at most %d MiB; - is standard input.
What cannot be evaluated is listed as a gap.

Rules for --fail-on:
  gain             anybody gains anything
  gain:KEY=VALUE   a gain on anything that has, had or derives from that LF-tag
  loss             anybody loses anything
  break            a view, filter or grant names something that is dropped or renamed
  data-loss        a table, a column or history is deleted
  gap              the review is incomplete`, planfile.MaxSize>>20),
		Example: `  terraform plan -out=tfplan
  terraform show -json tfplan > plan.json
  lakehouse review plan.json
  lakehouse review plan.json --format markdown --fail-on gain:pii=yes --fail-on gap`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one plan: lakehouse review PLAN.json, or - for standard input")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
	}
	output := formatFlag(cmd, "text", "markdown", "json")
	failOn := cmd.Flags().StringSlice("fail-on", nil, "exit with status 2 if this `RULE` matches; may be repeated")
	completeWith(cmd, "fail-on", review.RuleNames)

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		rules := make([]review.Rule, len(*failOn))
		for i, text := range *failOn {
			if rules[i], err = review.ParseRule(text); err != nil {
				return err
			}
		}
		plan, err := readPlan(args[0])
		if err != nil {
			return err
		}
		clients, done, err := connect(cmd.Context(), *settings)
		if err != nil {
			return err
		}
		report, err := review.Review(cmd.Context(), clients, plan, rules)
		if done(); err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		switch output.name {
		case "text":
			report.Text(out, inColour())
		case "markdown":
			report.Markdown(out)
		default:
			err = report.JSON(out)
		}
		if err := errors.Join(err, out.Flush()); err != nil {
			return err
		}
		for _, rule := range report.VoidRules {
			fmt.Fprintf(os.Stderr, "lakehouse: warning: the rule %s matches nothing, since neither the account nor the plan has that LF-tag and value\n", rule)
		}
		if rules = slices.DeleteFunc(rules, func(r review.Rule) bool { return !r.Matches(report) }); len(rules) > 0 {
			return fmt.Errorf("%w: %s", errRuleMatched, strings.Trim(fmt.Sprint(rules), "[]"))
		}
		return nil
	}
	return cmd
}

func readPlan(name string) (*planfile.Plan, error) {
	file := os.Stdin
	if name == "-" {
		name = "standard input"
	} else {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, fmt.Errorf("cannot read the plan: %w", err)
		}
		defer func() { _ = file.Close() }()
	}
	plan, err := planfile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot review %s: %w", name, err)
	}
	return plan, nil
}
