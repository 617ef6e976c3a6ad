package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// input is a directory of files that is generated once and cached.
type input struct {
	name  string
	write func(ctx context.Context, o options, directory string) error
}

// Paths relative to an input's directory.
const (
	firstLines   = "first/Order_line_list.csv"
	changedLines = "changed/Order_line_list.csv"
	allDays      = "all.csv"
	earlierDays  = "earlier"
	lastDay      = "last"
	salesFile    = "extra_data.parquet"
)

// ensureDirectory returns the input's directory, and generates it atomically if it does not exist.
func (in input) ensureDirectory(ctx context.Context, o options) (string, error) {
	directory := filepath.Join(o.workDirectory, fmt.Sprint("inputs-", o.size), in.name)
	if _, err := os.Stat(directory); !errors.Is(err, fs.ErrNotExist) {
		return directory, err
	}
	logProgress("generating %s", directory)
	temporaryDirectory := directory + ".new"
	if err := errors.Join(os.RemoveAll(temporaryDirectory), os.MkdirAll(temporaryDirectory, 0o755)); err != nil {
		return "", err
	}
	if err := in.write(ctx, o, temporaryDirectory); err != nil {
		return "", fmt.Errorf("cannot generate %s: %w", in.name, err)
	}
	return directory, os.Rename(temporaryDirectory, directory)
}

// runGenerator runs script, moves keptPath from its output to destination, and deletes the rest.
func runGenerator(ctx context.Context, o options, keptPath, destination, script string, args ...string) error {
	out := destination + ".all"
	cmd := exec.CommandContext(ctx, o.python, append([]string{filepath.Join(o.toolsDirectory, script), out}, args...)...)
	if text, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", script, err, text)
	}
	return errors.Join(os.Rename(filepath.Join(out, keptPath), destination), os.RemoveAll(out))
}

func (o options) scaleCount(fullCount int) int { return int(math.Ceil(float64(fullCount) * o.size)) }

func newLinesInput() input {
	return input{"lines", func(ctx context.Context, o options, directory string) error {
		first := filepath.Join(directory, firstLines)
		err := runGenerator(ctx, o, "exports/Order_line_list.csv", first, "make_procurement.py", "--scale", fmt.Sprint(50*o.size))
		if err != nil {
			return err
		}
		return concatenateCSV(filepath.Join(directory, changedLines), []string{first}, func(_, row int, header, cells []string) {
			if row%100 == 0 {
				cells[slices.Index(header, "Line Total")] = "0.99" // the generator's minimum is 1.00
			}
		})
	}}
}

func generateFeeds(ctx context.Context, o options, directory string, day int, args ...string) error {
	return runGenerator(ctx, o, "feeds", filepath.Join(directory, fmt.Sprint("day", day)), "make_dealer_feeds.py", append(args, "--day", strconv.Itoa(day))...)
}

func newCarsInput() input {
	return input{"cars", func(ctx context.Context, o options, directory string) error {
		args := []string{"--dealers", strconv.Itoa(max(o.scaleCount(1000), 2)), "--cars", "100"}
		return errors.Join(generateFeeds(ctx, o, directory, 0, args...), generateFeeds(ctx, o, directory, 1, args...))
	}}
}

func newTinyInput() input {
	return input{"tiny", func(ctx context.Context, o options, directory string) error {
		return generateFeeds(ctx, o, directory, 0)
	}}
}

// newRetailInput has all days in one file, and also one file per day with the last day in its own directory.
func newRetailInput() input {
	return input{"retail", func(_ context.Context, o options, directory string) error {
		source := filepath.Join(o.dataDirectory, "retail", "by-day")
		days, _ := filepath.Glob(filepath.Join(source, "*.csv")) // sorted, and so by date
		if len(days) < 2 {
			return fmt.Errorf("%s does not hold the daily files", source)
		}
		days = days[:max(o.scaleCount(len(days)), 2)]
		for i, day := range days {
			subdirectory := earlierDays
			if i == len(days)-1 {
				subdirectory = lastDay
			}
			if err := concatenateCSV(filepath.Join(directory, subdirectory, filepath.Base(day)), []string{day}, nil); err != nil {
				return err
			}
		}
		return concatenateCSV(filepath.Join(directory, allDays), days, nil)
	}}
}

func newSalesInput() input {
	return input{"sales", func(_ context.Context, o options, directory string) error {
		content, err := os.ReadFile(filepath.Join(o.dataDirectory, "sales", salesFile))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(directory, salesFile), content, 0o644)
	}}
}
