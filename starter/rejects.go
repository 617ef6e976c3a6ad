package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/local"
	"github.com/waybill-etl/waybill/internal/rejects"
	"github.com/waybill-etl/waybill/internal/report/summary"
	"github.com/waybill-etl/waybill/internal/source"
	"github.com/waybill-etl/waybill/internal/store"
	"github.com/waybill-etl/waybill/internal/table"
)

type rejectsFlags struct {
	jobFlags
	filter       store.RejectFilter
	csv, dismiss bool
	replayPath   string
}

func (a *app) newRejectsCommand() *cobra.Command {
	var flags rejectsFlags
	command := &cobra.Command{
		Use:   "rejects PIPELINE [--dismiss ID...]",
		Short: "List, export, fix or dismiss the open rejects",
		Long: `List the rejected rows that are neither fixed nor withdrawn by their sender.

--csv writes them for a spreadsheet. Correct the cells that the _fix column names,
and give the file to --replay. Only those cells are taken from it. A fix is applied
whenever its sender repeats the bad record, until a valid row has its key.

With --sender, the file can be sent to that sender: it has their own headers and
rows, and no paths. With --fixes, it has the live fixes, and --replay replaces them.`,
		Example: `  waybill rejects cars
  waybill rejects cars --csv > fix.csv
  waybill rejects cars --replay fix.csv
  waybill rejects supply.yaml --sender acme --csv > acme.csv
  waybill rejects cars --fixes
  waybill rejects cars --dismiss 12 15`,
		Args: func(command *cobra.Command, args []string) error {
			if flags.dismiss {
				return requireArgs("PIPELINE", "ID")(command, args)
			}
			return requireExactArgs("PIPELINE")(command, args)
		},
		RunE: func(command *cobra.Command, args []string) error {
			return a.runRejects(command.Context(), args, &flags)
		},
	}
	command.Flags().SortFlags = false
	command.Flags().StringVar(&flags.filter.Sender, "sender", "", "list, export or replay only those of the sender `NAME`")
	command.Flags().BoolVar(&flags.filter.IsFixed, "fixes", false, "list or export the live fixes, not the open rejects")
	command.Flags().BoolVar(&flags.csv, "csv", false, "print them all as CSV")
	command.Flags().StringVar(&flags.replayPath, "replay", "", "load the fixes in `FILE`")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "show what the replay would change, and change nothing")
	command.Flags().BoolVar(&flags.dismiss, "dismiss", false, "close the open rejects, or end the fixes, whose IDs follow")
	flags.addReadingFlags(command)
	flags.addSchemaFlag(command)
	a.addJSONFlag(command)
	command.MarkFlagsMutuallyExclusive("csv", "replay", "dismiss")
	command.MarkFlagsMutuallyExclusive("csv", "json")
	command.MarkFlagsMutuallyExclusive("dismiss", "dry-run")
	command.MarkFlagsMutuallyExclusive("dismiss", "sender")
	return command
}

func (a *app) runRejects(ctx context.Context, args []string, flags *rejectsFlags) error {
	job, err := a.getLoadedJob(ctx, args[0], &flags.jobFlags)
	if err == nil {
		err = a.withRollback(ctx, func(tx pgx.Tx) error { return requireKnownSender(ctx, tx, job.Schema, flags.filter.Sender) })
	}
	switch {
	case err != nil:
		return err
	case flags.dismiss:
		return a.dismissRejects(ctx, job.Schema, args[1:])
	case flags.replayPath != "":
		return a.replayFixes(ctx, job, flags.replayPath, flags.filter.Sender)
	}
	commandLine := "waybill rejects " + summary.QuoteArgument(args[0]) + summary.FormatSchemaFlag(job.Spec.Name, job.Schema)
	if flags.filter.Sender != "" {
		commandLine += " --sender " + summary.QuoteArgument(flags.filter.Sender)
	}
	return a.withRollback(ctx, func(tx pgx.Tx) error {
		switch {
		case flags.csv:
			rowCount, err := rejects.WriteCSV(ctx, tx, newDataWriter(), table.All(&job.Spec, job.Schema), flags.filter)
			if err == nil && rowCount == 0 {
				printNoRejectsNotice(job.Schema, flags.filter)
			}
			return err
		case flags.filter.IsFixed:
			return a.printFixes(ctx, tx, job, flags.filter, commandLine)
		}
		return a.printRejects(ctx, tx, job, flags.filter, commandLine)
	})
}

func printNoRejectsNotice(schema string, filter store.RejectFilter) {
	subject := "open rejects"
	if filter.IsFixed {
		subject = "live fixes"
	}
	printNotice("%s has no %s%s.", schema, subject, formatSenderSuffix(filter.Sender))
}

func (a *app) printRejects(ctx context.Context, tx pgx.Tx, job store.Job, filter store.RejectFilter, commandLine string) error {
	all := []ledger.Cause{}
	for _, t := range table.All(&job.Spec, job.Schema) {
		causes, err := store.OpenTable(tx, t).GroupOpenRejects(ctx, filter.Sender)
		if err != nil {
			return err
		}
		all = append(all, causes...)
	}
	switch {
	case a.json:
		return a.printJSON(map[string][]ledger.Cause{"rejects": all})
	case len(all) == 0:
		printNoRejectsNotice(job.Schema, filter)
	default:
		newPrinter().PrintCauses(all)
		printNotice("To fix them: %s --csv > fix.csv, edit that file, then pass it to --replay.", commandLine)
	}
	return nil
}

func (a *app) printFixes(ctx context.Context, tx pgx.Tx, job store.Job, filter store.RejectFilter, commandLine string) error {
	fixes, err := rejects.ListLiveFixes(ctx, tx, table.All(&job.Spec, job.Schema), filter.Sender)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(map[string][]rejects.LiveFix{"fixes": fixes})
	case len(fixes) == 0:
		printNoRejectsNotice(job.Schema, filter)
	default:
		newPrinter().PrintFixes(fixes)
		printNotice("To replace one: %s --fixes --csv > fixes.csv, edit that file, then pass it to --replay.", commandLine)
	}
	return nil
}

func (a *app) dismissRejects(ctx context.Context, schema string, args []string) (err error) {
	ids := make([]int64, len(args))
	for i, arg := range args {
		if ids[i], err = rejects.ParseID(arg); err != nil {
			return exitError{exitUsage, err}
		}
	}
	dismissal, err := a.store.DismissRejects(ctx, schema, ids)
	switch {
	case err != nil:
		return err
	case a.json:
		return a.printJSON(dismissal)
	}
	for _, id := range dismissal.Rejects {
		fmt.Printf("Dismissed reject %d.\n", id)
	}
	for _, id := range dismissal.Fixes {
		fmt.Printf("Dismissed fix %d. The row that it gave stays, and its record is rejected if it comes again.\n", id)
	}
	return nil
}

func (a *app) replayFixes(ctx context.Context, job store.Job, path, sender string) error {
	paths, err := a.resolvePaths([]string{path})
	if err != nil {
		return err
	}
	listing, err := local.Origin{}.List(ctx, paths, nil)
	files := listing.Objects
	if len(files) != 1 {
		return exitError{exitUsage, cmp.Or(err, errors.New("--replay takes one CSV file or workbook"))}
	}
	var fixFile *rejects.FixFile
	err = a.withRollback(ctx, func(tx pgx.Tx) error {
		return origin.WithInput(ctx, local.Origin{}, files[0], func(input source.Input) (err error) {
			fixFile, err = rejects.ReadFixFile(ctx, tx, input, job.Reading, table.All(&job.Spec, job.Schema), sender)
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	switch printSkippedEdits(path, sender, fixFile); {
	case len(fixFile.Replacements) > 0:
		job.Review = &store.Review{Fixes: fixFile.Replacements, Actor: getUserName()}
	case len(fixFile.Fixes) > 0:
		job.Replay = &store.Replay{File: files[0].Location(), Fixes: fixFile.Fixes}
	default:
		return fmt.Errorf("%s has no fix for an open reject of %s, and changes no live fix", path, job.Schema)
	}
	return a.runAndPrint(ctx, job)
}

// printSkippedEdits names what a replay does not take from its file.
func printSkippedEdits(path, sender string, file *rejects.FixFile) {
	const maxEdits = 20
	for _, edit := range file.IgnoredEdits[:min(len(file.IgnoredEdits), maxEdits)] {
		printNotice("%s:%d: ignoring the edit of %s from %.60q to %.60q, as that cell had not failed.", path, edit.Line, edit.Header, edit.Old, edit.New)
	}
	if omittedCount := len(file.IgnoredEdits) - maxEdits; omittedCount > 0 {
		printNotice("Ignoring %s to cells that had not failed.", summary.FormatCount(omittedCount, "more edit"))
	}
	if file.StaleCount > 0 {
		printNotice("Skipping %s naming no open reject%s.", summary.FormatCount(file.StaleCount, "row"), formatSenderSuffix(sender))
	}
	if file.UneditedCount > 0 {
		printNotice("Skipping %s whose failed cells are as they were.", summary.FormatCount(file.UneditedCount, "row"))
	}
	if file.UnconfirmedCount > 0 {
		printNotice("Skipping %s without the ok that the _fix column asks for.", summary.FormatCount(file.UnconfirmedCount, "row"))
	}
}
