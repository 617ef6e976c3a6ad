package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/waybill-etl/waybill/internal/cluster"
	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/testenv"
)

const outputDirectory = "waybill-out"

// faultHarness is one PostgreSQL server, used by a one-shot command, by `waybill up` and by workers on an external Temporal.
type faultHarness struct {
	oneShot, attached, clustered *testEnv
	postgres                     *cluster.Cluster
	up, temporal                 *process
	workers                      [2]*process
	startTemporal                func() *process
	t                            *testing.T
	// s3 and sftp are origins, for which all workers have credentials.
	s3   *origintest.S3
	sftp *origintest.SFTP
	// diskDirectory is a small file system that holds the database, or "" if none can be mounted.
	diskDirectory string

	// outputFlags are passed to the runs that get a fault, and to those before them.
	outputFlags   []string
	baselines     map[baselineKey]baseline
	slowestResume time.Duration
}

func newFaultHarness(t *testing.T) *faultHarness {
	env := newStandaloneEnv(t)
	h := &faultHarness{baselines: map[baselineKey]baseline{}, diskDirectory: testenv.MountTmpfs(t, 400<<20)}
	var err error
	h.postgres, err = cluster.Open(t.Context(), env.resolvePath("postgres"))
	env.requireNoError(err)
	t.Cleanup(func() { env.requireNoError(h.postgres.Close()) })
	env.databaseURL = h.postgres.URL()
	if h.diskDirectory != "" {
		// A tablespace's directory must be owned by the server's operating system user.
		env.requireNoError(os.Chmod(h.diskDirectory, 0o777))
		env.executeOutsideTransaction("COPY (SELECT WHERE false) TO PROGRAM 'mkdir " + h.diskDirectory + "/tables'")
		env.executeOutsideTransaction("CREATE TABLESPACE small LOCATION '" + h.diskDirectory + "/tables'")
		env.executeOutsideTransaction("CREATE DATABASE small TABLESPACE small")
		env.databaseURL = strings.Replace(env.databaseURL, "/waybill?", "/small?", 1)
		h.outputFlags = []string{"--out", h.diskDirectory + "/out"}
	}
	h.t, h.s3, h.sftp = t, origintest.StartS3(t, "bucket"), origintest.StartSFTP(t)
	h.oneShot = env.withVariables("WAYBILL_DATABASE_URL=" + env.databaseURL).withVariables(append(h.s3.ListVariables(), h.sftp.ListVariables()...)...)
	h.attached = h.oneShot.withVariables("WAYBILL_HOME=" + env.resolvePath(".up"))
	h.up = h.attached.startUp()
	h.clustered, h.startTemporal = h.oneShot.withExternalTemporal(t)
	h.temporal = h.startTemporal()
	h.workers = [2]*process{h.clustered.startWorker(), h.clustered.startWorker()}
	env.writeBacklog()
	return h
}

// logServers logs the end of each server's output, which a failed trial needs for its diagnosis.
func (h *faultHarness) logServers(t *testing.T) {
	for _, server := range []*process{h.up, h.temporal, h.workers[0], h.workers[1]} {
		output := server.stderr.String()
		t.Logf("%v (running %t):\n%s", server.command.Args, server.isRunning(), output[max(0, len(output)-4000):])
	}
}

// executeOutsideTransaction runs a statement that cannot run in a transaction block.
func (env *testEnv) executeOutsideTransaction(sql string) {
	env.t.Helper()
	conn, err := pgconn.Connect(context.Background(), env.databaseURL)
	env.requireNoError(err)
	defer conn.Close(context.Background())
	env.requireNoError(conn.Exec(context.Background(), sql).Close())
}

// fault is one kind of injected failure. The run must succeed, unless allowedFailure matches its status and error.
type fault struct {
	name           string
	env            *testEnv
	allowedFailure *regexp.Regexp
	inject         func(*faultTrial)
}

func (h *faultHarness) listFaults() []fault {
	cancelled := regexp.MustCompile("^cancelled")
	faults := []fault{
		{"kill -9 of the one-shot command", h.oneShot, nil, h.killOneShot},
		{"kill -9 of up", h.attached, nil, h.killUp},
		{"kill -9 of one of two workers", h.clustered, nil, func(t *faultTrial) {
			h.workers[0].kill()
			t.waitForExit(t.command)
			h.workers = [2]*process{h.workers[1], h.clustered.startWorker()}
		}},
		{"a frozen worker", h.clustered, nil, h.freezeWorker},
		{"a crash of PostgreSQL", h.attached, nil, func(t *faultTrial) {
			started := t.queryText("SELECT pg_postmaster_start_time()")
			t.crashPostgreSQL()
			t.waitUntil("PostgreSQL has restarted", func() bool {
				return h.postgres.Ensure(context.Background()) == nil && t.pollQuery("SELECT pg_postmaster_start_time() > '"+started+"'") == "t"
			})
		}},
		{"dropped connections", h.clustered, nil, func(t *faultTrial) {
			for range 3 {
				t.queryRows("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'waybill%'")
				time.Sleep(150 * time.Millisecond)
			}
		}},
		{"a restart of Temporal", h.clustered, nil, func(*faultTrial) {
			h.temporal.kill()
			h.temporal = h.startTemporal()
		}},
		{"cancel", h.attached, cancelled, func(t *faultTrial) { t.runCommand("cancel", t.runName) }},
		{"Ctrl-C", h.oneShot, cancelled, func(t *faultTrial) { t.command.sendSignal(syscall.SIGINT) }},
		{"terminate in Temporal", h.clustered, cancelled, func(t *faultTrial) {
			t.command.kill()
			_ = t.connectTemporal().TerminateWorkflow(context.Background(), t.runName, "", "a test") // it may have ended
		}},
		{"a second run on the schema", h.attached, nil, func(t *faultTrial) {
			for table, counts := range t.runPipeline(h.buildArguments(t.scenario)...).Tables {
				if counts.FilesSkipped != counts.Files {
					t.t.Errorf("the second run did not wait for the first: %s has %+v", table, counts)
				}
			}
		}},
		{"an input file changed", h.attached, nil, func(t *faultTrial) { t.changeInput(inputChange{path: t.scenario.newestList}) }},
		{"an input file deleted", h.clustered, nil, func(t *faultTrial) { t.changeInput(inputChange{path: t.scenario.newestList, isDeletion: true}) }},
		{"an input file of a replace table changed", h.attached, regexp.MustCompile(`^failed: .*journal.csv is pending`), func(t *faultTrial) {
			t.changeInput(inputChange{path: "inbox/journal.csv"})
		}},
		{"an unwritable output directory", h.attached, regexp.MustCompile("output (folder|directory)|not a directory"), func(t *faultTrial) {
			out := t.queryText("SELECT definition->>'out' FROM waybill.runs WHERE " + t.buildRunFilterSQL())
			t.waitUntil("a file replaces the output directory", func() bool { return os.RemoveAll(out) == nil && os.WriteFile(out, nil, 0o400) == nil })
			t.waitForExit(t.command)
			t.requireNoError(os.Remove(out))
		}},
		{"kill -9 of up during the download", h.attached, nil, h.killUp},
		{"kill -9 of up during the archive", h.attached, nil, h.killUp},
		{"dropped connections to the origins during the download", h.attached, nil, h.dropOriginConnections},
		{"dropped connections to the origins during the archive", h.attached, nil, h.dropOriginConnections},
		{"cancel during the archive", h.attached, cancelled, func(t *faultTrial) { t.runCommand("cancel", t.runName) }},
	}
	if h.diskDirectory != "" {
		faults = append(faults, fault{"a full disk", h.attached, regexp.MustCompile("(?i)no space left|free disk space"), h.fillDisk})
	}
	return faults
}

func (h *faultHarness) killUp(*faultTrial) {
	h.up.kill()
	h.up = h.attached.startUp()
}

func (h *faultHarness) killOneShot(t *faultTrial) {
	t.command.kill()
	killed := t.queryText("SELECT clock_timestamp()")
	t.withSchemaSuffix("other").runPipeline(t.writeSleepPipeline("0")...)
	// The first step that started after the kill gives the time at which the run resumed.
	var seconds float64
	_, _ = fmt.Sscan(t.queryText("SELECT extract(epoch FROM min(s.started_at) - '"+killed+"') FROM waybill.steps s, waybill.runs r WHERE run_id = r.id AND r.name = '"+
		t.runName+"' AND s.started_at > '"+killed+"'"), &seconds) // there is none if only Finish was left
	h.slowestResume = max(h.slowestResume, time.Duration(seconds*float64(time.Second)))
}

// freezeWorker suspends a worker, and resumes it once another worker retries one of its steps, so that both attempts run.
func (h *faultHarness) freezeWorker(t *faultTrial) {
	h.workers[0].sendSignal(syscall.SIGSTOP)
	t.waitUntil("the other worker takes over", func() bool {
		return !t.command.isRunning() || t.queryText("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^waybill run .* try 00[2-9]'") != "0"
	})
	h.workers[0].sendSignal(syscall.SIGCONT)
	h.workers[0], h.workers[1] = h.workers[1], h.workers[0]
}

func (h *faultHarness) fillDisk(t *faultTrial) {
	fillerFile, err := os.Create(h.diskDirectory + "/filler")
	t.requireNoError(err)
	for block := make([]byte, 1<<20); err == nil; {
		_, err = fillerFile.Write(block)
	}
	t.requireNoError(fillerFile.Close())
	select {
	case <-t.command.exited:
	case <-time.After(5 * time.Second):
	}
	t.requireNoError(os.Remove(fillerFile.Name()))
}
