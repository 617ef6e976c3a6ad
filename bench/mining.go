package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-etl/waybill/internal/mine"
)

const miningScript = "mine_borgelt.py"

// targetWrapper runs miningScript with pyfim's target set. Its arguments are the target, the script and the script's own.
const targetWrapper = `
import functools, runpy, sys, fim
target, sys.argv = {"frequent": "s", "closed": "c", "maximal": "m"}[sys.argv[1]], sys.argv[2:]
fim.fpgrowth, fim.eclat = (functools.wraps(miner)(functools.partial(miner, target=target)) for miner in (fim.fpgrowth, fim.eclat))
runpy.run_path(sys.argv[0])
`

var basketFiles = []struct {
	name     string
	minCount int
}{{"retail.dat", 9}, {"T10I4D100K.dat", 10}, {"chess.dat", 1279}}

// miningJob counts one kind of itemsets in each of basketFiles.
type miningJob struct {
	name, title string
	kind        mine.Target
	// targets has, for each file, how many times faster than the peer Waybill should be.
	targets []float64
}

var miningJobs = []miningJob{
	{"mining", "mining ", mine.Frequent, []float64{2, 2, 1}},
	{"mining-closed", "mining closed, ", mine.Closed, []float64{2, 2, 2}},
	{"mining-maximal", "mining maximal, ", mine.Maximal, []float64{2, 2, 2}},
}

func timeMining(ctx context.Context, o options, j miningJob, report *results) error {
	for i, file := range basketFiles {
		path := filepath.Join(o.dataDirectory, "baskets", file.name)
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var baskets [][][]byte
		for line := range bytes.Lines(text) {
			baskets = append(baskets, bytes.Fields(line))
		}
		row := resultRow{title: j.title + file.name, script: miningScript, target: j.targets[i]}
		for range o.repeats {
			itemsets, waybillSeconds, err := countItemsets(ctx, baskets, j.kind, file.minCount)
			if err != nil {
				return err
			}
			peerSeconds, err := timePeerMiners(ctx, o, path, j.kind, file.minCount, itemsets)
			if err != nil {
				return fmt.Errorf("%s: %w", row.title, err)
			}
			row.up, row.peer = append(row.up, sample{seconds: waybillSeconds}), append(row.peer, sample{seconds: peerSeconds})
			logProgress("%-42s %.3f s, the peer %.3f s", row.title, waybillSeconds, peerSeconds)
		}
		report.rows = append(report.rows, row)
	}
	return nil
}

// countItemsets starts from lists of items, as the peer does, so its time includes numbering the items.
func countItemsets(ctx context.Context, lists [][][]byte, kind mine.Target, minCount int) (itemsets int64, seconds float64, err error) {
	runtime.GC()
	start := time.Now()
	var baskets mine.Baskets
	for _, items := range lists {
		baskets.Add(items, 0, 0)
	}
	itemsets, err = mine.Count(ctx, &baskets, kind, minCount)
	return itemsets, time.Since(start).Seconds(), err
}

// timePeerMiners returns the seconds of the peer's fastest miner. Each must count the given number of itemsets.
func timePeerMiners(ctx context.Context, o options, path string, kind mine.Target, minCount int, itemsets int64) (float64, error) {
	cmd := exec.CommandContext(ctx, cmp.Or(o.fimPython, o.python), "-c", targetWrapper, string(kind), filepath.Join(o.peersDirectory, miningScript), path, strconv.Itoa(minCount))
	out, err := cmd.CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s: %w; --fim-python must have pyfim 6.28\n%s", miningScript, err, out)
	}
	fastest := math.Inf(1)
	for line := range strings.SplitSeq(strings.TrimSpace(string(out)), "\n") {
		var miner string
		var peerCount int64
		var seconds float64
		if _, err := fmt.Sscanf(line, "%s %d itemsets in %f s", &miner, &peerCount, &seconds); err != nil || peerCount != itemsets {
			return 0, fmt.Errorf("the results differ: Waybill counts %d itemsets, and the peer prints %q", itemsets, line)
		}
		fastest = min(fastest, seconds)
	}
	return fastest, nil
}
