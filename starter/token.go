package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/upload"
	"github.com/waybill-etl/waybill/pipeline"
	"github.com/waybill-etl/waybill/starter/web"
)

func (a *app) newTokenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the links that log in to the web console",
		Example: `  waybill token create maria --role operator
  waybill token list
  waybill token revoke maria`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.newTokenCreateCommand(), a.newTokenListCommand(), a.newTokenRevokeCommand())
	return command
}

type tokenFlags struct {
	jobFlags
	role, pipeline, sender, expires string
}

func (a *app) newTokenCreateCommand() *cobra.Command {
	var flags tokenFlags
	command := &cobra.Command{
		Use:   "create NAME --role viewer|operator|sender",
		Short: "Print a link that logs in to the web console",
		Long: `Print a login link. It is shown only once, and whoever has it acts as NAME.

A viewer reads everything. An operator also accepts, reverts, fixes, uploads and starts runs.
A sender uploads files and sees their own deliveries and rejects, and nothing else.`,
		Example: `  waybill token create maria --role operator
  waybill token create audit --role viewer --pipeline supply --expires 7d
  waybill token create acme --role sender --pipeline supply --sender acme`,
		Args: requireExactArgs("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.createToken(command.Context(), args[0], &flags)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&flags.role, "role", "", "the `ROLE`: viewer, operator or sender")
	command.Flags().StringVar(&flags.pipeline, "pipeline", "", "restrict it to the loaded `PIPELINE`; required for a sender")
	flags.addSchemaFlag(command)
	command.Flags().StringVar(&flags.sender, "sender", "", "the `NAME` of the sender, as in 'waybill status'")
	command.Flags().StringVar(&flags.expires, "expires", "90d", "the `DURATION` for which it is valid, such as 12h or 365d")
	a.addJSONFlag(command)
	return command
}

func (f *tokenFlags) buildToken(name string) (store.Token, error) {
	token := store.Token{Name: name, Role: store.Role(f.role), Sender: f.sender, CreatedBy: getUserName()}
	lifetime, err := pipeline.Duration(f.expires).Parse()
	switch isSender := token.Role == store.RoleSender; {
	case strings.TrimSpace(name) == "" || summary.EscapeControlCodes(name) != name:
		return token, newUsageError("NAME must not be blank or have a control character")
	case !slices.Contains([]store.Role{store.RoleViewer, store.RoleOperator, store.RoleSender}, token.Role):
		return token, newUsageError("--role must be viewer, operator or sender")
	case isSender && (f.pipeline == "" || f.sender == ""):
		return token, newUsageError("--role sender needs --pipeline and --sender")
	case !isSender && f.sender != "":
		return token, newUsageError("--sender is only for --role sender; a %s sees every sender", f.role)
	case f.schema != "" && f.pipeline == "":
		return token, newUsageError("--schema needs --pipeline")
	case err != nil || lifetime <= 0 || pipeline.Duration(f.expires) == pipeline.Forever:
		return token, newUsageError("--expires must be a duration such as 12h or 90d, not %q", f.expires)
	}
	if err := upload.CheckSenderName(f.sender); err != nil {
		return token, exitError{exitUsage, err}
	}
	token.CreatedAt = time.Now()
	token.ExpiresAt = token.CreatedAt.Add(lifetime)
	return token, nil
}

func (a *app) createToken(ctx context.Context, name string, flags *tokenFlags) error {
	token, err := flags.buildToken(name)
	if err != nil {
		return err
	}
	if err := a.openStore(ctx); err != nil {
		return err
	}
	if flags.pipeline != "" {
		if token.Scope, err = a.resolveTokenScope(ctx, flags); err != nil {
			return err
		}
	}
	consoleURL, err := a.store.GetConsoleURL(ctx)
	if err != nil {
		return err
	}
	secret, err := a.store.CreateToken(ctx, token)
	if err != nil {
		return err
	}
	link := web.FormatLoginURL(cmp.Or(consoleURL, fmt.Sprint("http://127.0.0.1:", defaultConsolePort)), secret)
	if a.json {
		return a.printJSON(struct {
			store.Token
			Link string `json:"link"`
		}{token, link})
	}
	fmt.Println(link)
	printNotice("The link is shown only once, and works until %s.", summary.FormatDate(token.ExpiresAt))
	return nil
}

// resolveTokenScope returns the loaded pipeline that the flags name. For a sender, it fails unless the published
// definition keeps their uploads apart from other senders' rows.
func (a *app) resolveTokenScope(ctx context.Context, flags *tokenFlags) (store.Scope, error) {
	named, err := a.getLoadedJob(ctx, flags.pipeline, &flags.jobFlags)
	if err != nil {
		return store.Scope{}, err
	}
	job, _, err := a.store.GetLastPublishedJob(ctx, named.Schema, named.Spec.Name)
	scope := store.Scope{Pipeline: job.Spec.Name, Schema: job.Schema}
	if err != nil || flags.sender == "" {
		return scope, err
	}
	if _, err := upload.ListSenderTables(&job.Spec, flags.sender); err != nil {
		return scope, newUsageError("%s cannot give the sender %q a link:\n%v", scope.Pipeline, flags.sender, err)
	}
	return scope, nil
}

func (a *app) newTokenListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  waybill token list",
		Args:    requireExactArgs(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.openStore(command.Context()); err != nil {
				return err
			}
			tokens, err := a.store.ListTokens(command.Context())
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(struct {
					Tokens []store.Token `json:"tokens"`
				}{tokens})
			case len(tokens) == 0:
				printNotice("There is no token; 'waybill token create' makes one.")
			default:
				newPrinter().PrintResultSet(tabulateTokens(tokens))
			}
			return nil
		},
	}
	a.addJSONFlag(command)
	return command
}

func tabulateTokens(tokens []store.Token) ledger.ResultSet {
	result := ledger.ResultSet{Total: int64(len(tokens)),
		Columns: []ledger.Heading{{Name: "name"}, {Name: "role"}, {Name: "pipeline"}, {Name: "schema"}, {Name: "sender"}, {Name: "status"}, {Name: "expires"}}}
	for _, token := range tokens {
		status := "live"
		if token.RevokedAt != nil {
			status = "revoked"
		} else if token.ExpiresAt.Before(time.Now()) {
			status = "expired"
		}
		result.Rows = append(result.Rows, []string{token.Name, string(token.Role), token.Pipeline, token.Schema, token.Sender, status, summary.FormatDate(token.ExpiresAt)})
	}
	return summary.DropEmptyColumns(result)
}

func (a *app) newTokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token's access at once, also in the browsers that have used it",
		Example: "  waybill token revoke maria",
		Args:    requireExactArgs("NAME"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openStore(command.Context()); err != nil {
				return err
			}
			if err := a.store.RevokeToken(command.Context(), args[0]); errors.Is(err, store.ErrTokenNotFound) {
				return newUsageError("no live token is named %q; 'waybill token list' shows them", args[0])
			} else if err != nil {
				return err
			}
			printNotice("The token %s is revoked.", args[0])
			return nil
		},
	}
}
