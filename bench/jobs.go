package main

import "context"

// job is a series of deliveries into a schema that starts empty.
type job struct {
	name     string
	pipeline string
	input    input
	steps    []step
	// script is the peer, and checks compare its results with Waybill's after each step.
	script string
	checks []check
	// supportsTenfold is true if --tenfold applies.
	supportsTenfold bool
	// needsSource is true if the job reads the table grocery_sales.
	needsSource bool

	directory, tenfoldDirectory string
}

// step is one run, and one row of the results. Paths are relative to the job's input.
type step struct {
	title    string
	paths    []string
	peerPath string
	// arrivals, instead of paths, selects the files of the input's inbox that are added to the runner's own,
	// which is then the path. reverted is a file there to revert instead.
	arrivals func(path string) bool
	reverted string
	// target is how many times faster than the peer Waybill should be; 0 is none.
	target float64
	limit  limit
}

// limit says how many times as long as the step with another title a step may take.
type limit struct {
	title  string
	factor float64
}

const (
	tinyJob   = "tiny"
	tinyTitle = "a tiny run"
	// inboxDirectory is in an input's directory, and in a runner's.
	inboxDirectory = "inbox"
	// linesDefinition is written to Waybill's working directory.
	linesDefinition = "lines.yaml"
)

func listJobs() []job {
	newStep := func(title, path string, target float64) step {
		return step{title: title, paths: []string{path}, peerPath: path, target: target}
	}
	newSalesJob := func(name, script string, target float64) job {
		return job{
			name: name, pipeline: "sales", input: newSalesInput(), script: script, checks: salesChecks, needsSource: true,
			steps: []step{newStep("sales", salesFile, target)},
		}
	}
	return append(listPriceJobs(), []job{
		{
			name: "lines", pipeline: linesDefinition, input: newLinesInput(), script: "lines_polars.py", checks: linesChecks, supportsTenfold: true,
			steps: []step{
				newStep("keyed file, first load", firstLines, 2),
				newStep("keyed file, 1% changed", changedLines, 2),
				newStep("keyed file, the same again", changedLines, 5),
			},
		},
		{
			name: "cars", pipeline: "cars", input: newCarsInput(), script: "cars_polars.py", checks: carsChecks, supportsTenfold: true,
			steps: []step{newStep("cars, day 0", "day0", 3), newStep("cars, day 1", "day1", 2)},
		},
		{
			name: "retail10", pipeline: "retail", input: newTenfoldInput(newRetailInput()), script: "retail_polars.py", checks: retailChecks, supportsTenfold: true,
			steps: []step{newStep("retail × 10", allDays, 2)},
		},
		{
			name: "daily", pipeline: "retail", input: newTenfoldInput(newRetailInput()), script: "retail_polars.py", checks: retailChecks, supportsTenfold: true,
			steps: []step{
				{title: "retail × 10 in daily files, first load", paths: []string{earlierDays}},
				{title: "retail × 10 in daily files, one more day", paths: []string{earlierDays, lastDay}, peerPath: allDays, target: 3},
			},
		},
		{
			name: "retail", pipeline: "retail", input: newRetailInput(), script: "retail_polars.py", checks: retailChecks,
			steps: []step{newStep("retail", allDays, 1)},
		},
		newSalesJob("sales", "sales_pandas.py", 2),
		newSalesJob("sales-polars", "sales_polars.py", 0),
		{name: tinyJob, pipeline: "cars", input: newTinyInput(), steps: []step{{title: tinyTitle, paths: []string{"day0"}}}},
	}...)
}

func listJobNames() (names []string) {
	for _, j := range listJobs() {
		names = append(names, j.name)
	}
	for _, j := range miningJobs {
		names = append(names, j.name)
	}
	return names
}

func (j *job) generateInputs(ctx context.Context, o options) (err error) {
	if j.directory, err = j.input.ensureDirectory(ctx, o); err == nil && j.supportsTenfold && o.tenfold {
		j.tenfoldDirectory, err = newTenfoldInput(j.input).ensureDirectory(ctx, o)
	}
	return err
}
