package load_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/waybill-etl/waybill/internal/dag"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin/origintest"
	"github.com/waybill-etl/waybill/internal/store"
)

// originTest is one schema whose inputs are on an SFTP server.
type originTest struct {
	driver
	schema, definition string
	// partner serves directory as the PATH inbox, and has a port of its own.
	partner          *origintest.SFTP
	directory, inbox string
	// paths and archive are those of the next run.
	paths, archive []string
}

const (
	ordersTable = `t: {files: "{shop}/orders*.csv", mode: append, columns: {shop: text, id: integer, note: text}}`
	ordersSQL   = "SELECT shop || id FROM t"
	// paddingBytes is the size of a padded file, which is far more than a listing transfers.
	paddingBytes = 200_000
)

// runOriginTests runs the tests in parallel, on one database and one server.
func runOriginTests(t *testing.T, tests map[string]func(*originTest)) {
	t.Parallel()
	shared, server := newDriver(t), origintest.StartSFTP(t)
	for i, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := &originTest{driver: driver{shared.Store, t}, schema: fmt.Sprint("origin", i), definition: "tables: {" + ordersTable + "}", partner: server.WithNewPort(t)}
			origintest.Setenv(t, o.partner.ListVariables()...)
			o.directory, o.inbox = filepath.Join(server.Directory, o.schema), o.partner.URL+"/"+o.schema
			o.paths = []string{o.inbox}
			tests[name](o)
		})
	}
}

func formatOrders(ids ...int) string {
	text := "id,note\n"
	for _, id := range ids {
		text += fmt.Sprintln(id, ",")
	}
	return text
}

func formatPaddedOrder(id int) string {
	return fmt.Sprintf("id,note\n%d,%s\n", id, strings.Repeat("x", paddingBytes))
}

func (o *originTest) writeFile(name, text string) { o.partner.WriteFile(o.schema+"/"+name, text) }

func (o *originTest) buildZip(members map[string]string) string {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for name, text := range members {
		member, err := writer.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		o.must(err)
		_, err = member.Write([]byte(text))
		o.must(err)
	}
	o.must(writer.Close())
	return archive.String()
}

func (o *originTest) assertEqual[T any](description string, actual, expected T) {
	o.t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		o.t.Fatalf("%s (-expected +actual):\n%s", description, diff)
	}
}

func (o *originTest) buildCurrentJob() store.Job {
	job := o.buildJob("name: test\n"+o.definition, o.schema, o.paths...)
	job.Archive = o.archive
	return job
}

// check compares a run's problems, each as "name:reason" or "name:operation", and then the rows.
func (o *originTest) check(run ledger.Run, expectedProblems, expectedRows string) ledger.Run {
	o.t.Helper()
	var problems []string
	for _, held := range slices.Concat(run.Held, run.Pending) {
		problems = append(problems, filepath.Base(held.File)+":"+held.Reason)
	}
	for _, failure := range run.OriginFailures {
		problems = append(problems, filepath.Base(failure.Location)+":"+string(failure.Operation))
	}
	if !run.Published || (run.Status == ledger.Failed) != (len(run.OriginFailures) > 0) {
		o.t.Fatalf("the run ended as %s %q, with the failures %v", run.Status, run.Error, run.OriginFailures)
	}
	o.assertEqual(fmt.Sprintf("problems %+v", slices.Concat(run.Held, run.Pending)), strings.Join(problems, " "), expectedProblems)
	o.assertEqual("rows", o.queryText(o.schema, ordersSQL), expectedRows)
	return run
}

func (o *originTest) runAndCheck(expectedProblems, expectedRows string) ledger.Run {
	o.t.Helper()
	return o.check(o.runJob(o.buildCurrentJob()), expectedProblems, expectedRows)
}

// runAndCountDownloads is runAndCheck, and compares how many padded files the run transferred.
func (o *originTest) runAndCountDownloads(expectedProblems, expectedRows string, expectedCount int64) {
	o.t.Helper()
	before := o.partner.ByteCount.Load()
	o.runAndCheck(expectedProblems, expectedRows)
	o.assertEqual("downloads", (o.partner.ByteCount.Load()-before)/paddingBytes, expectedCount)
}

// addLocalInbox adds a local PATH with one file.
func (o *originTest) addLocalInbox(file string) string {
	inbox := o.t.TempDir()
	o.fillInbox(inbox, file)
	o.paths = append(o.paths, inbox)
	return inbox
}

// assertFiles compares the names below a directory, with RUN for the subdirectory of a run.
func (o *originTest) assertFiles(directory, expected string) {
	o.t.Helper()
	names := strings.Join(slices.Sorted(maps.Keys(origintest.ReadFiles(o.t, directory))), " ")
	o.assertEqual("files", regexp.MustCompile(`run-\d+-\w{8}`).ReplaceAllString(names, "RUN"), expected)
}

func TestRemoteFiles(t *testing.T) {
	runOriginTests(t, map[string]func(*originTest){
		"a known file, archive or unmatched file is not downloaded again": func(o *originTest) {
			o.definition = "tables: {" + ordersTable + ", u: {optional: true, key: k, columns: {k: text, l: text, m: text}}, v: {optional: true, key: n, columns: {n: text, o: text, p: text}}}"
			o.writeFile("a/orders.csv", formatPaddedOrder(1))
			o.writeFile("b/all.zip", o.buildZip(map[string]string{"orders1.csv": formatPaddedOrder(2), "orders2.csv": formatOrders(3), "readme.pdf": ""}))
			o.writeFile("unmatched.csv", strings.Replace(formatPaddedOrder(4), "id,note", "y,z", 1))
			o.runAndCountDownloads("unmatched.csv:no_layout", "a1 b2 b3", 3)
			o.runAndCountDownloads("unmatched.csv:no_layout", "a1 b2 b3", 0)
			o.definition = strings.Replace(o.definition, "note: text", "note: text, extra: text", 1)
			o.runAndCountDownloads("unmatched.csv:no_layout", "a1 b2 b3", 1)
			o.writeFile("b/all.zip", o.buildZip(map[string]string{"orders1.csv": formatPaddedOrder(2), "orders3.csv": formatOrders(5, 6)}))
			o.runAndCountDownloads("unmatched.csv:no_layout", "a1 b2 b3 b5 b6", 1)
		},
		"without retention, a file is downloaded once and again only to be read again": func(o *originTest) {
			o.definition += "\nretention: {files: 0}"
			o.writeFile("a/orders.csv", formatPaddedOrder(1))
			o.runAndCountDownloads("", "a1", 1)
			o.runAndCountDownloads("", "a1", 0)
			o.assertEqual("retained", o.queryText(o.schema, "SELECT retained FROM waybill.deliveries WHERE schema_name = current_schema"), "false")
			o.execSQL(o.schema, "UPDATE t SET id = 9")
			job := o.buildCurrentJob()
			job.Full = true
			o.check(o.runJob(job), "", "a1")
		},
		"a dropped connection repeats only its file": func(o *originTest) {
			o.writeFile("a/orders1.csv", formatOrders(1))
			o.runAndCheck("", "a1")
			o.writeFile("a/orders2.csv", formatPaddedOrder(2))
			o.partner.CallAfter(paddingBytes/2, o.partner.DropConnections)
			o.runAndCountDownloads("", "a1 a2", 1)
		},
		"the progress of a download is visible before it ends": func(o *originTest) {
			text := formatPaddedOrder(1) + strings.Repeat("\n", 20*paddingBytes)
			o.writeFile("a/orders.csv", text)
			isHalfway, isObserved := make(chan struct{}), make(chan struct{})
			o.partner.CallAfter(int64(len(text)/2), func() {
				close(isHalfway)
				<-isObserved
			})
			var observed []ledger.Progress
			go func() {
				defer close(isObserved)
				<-isHalfway
				for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline) && (len(observed) == 0 || observed[0].BytesDone == 0); time.Sleep(50 * time.Millisecond) {
					// A failed query leaves nothing observed.
					run, _ := o.GetRunByName(o.t.Context(), o.schema)
					observed, _ = o.GetProgress(o.t.Context(), run.Execution)
				}
			}()
			o.runAndCheck("", "a1")
			<-isObserved
			if len(observed) != 1 || observed[0].Bytes != int64(len(text)) || observed[0].BytesDone == 0 || observed[0].BytesDone > observed[0].Bytes/2 {
				o.t.Errorf("halfway through %d bytes, the progress is %+v", len(text), observed)
			}
		},
		"a file that changes while it is read is pending": func(o *originTest) {
			o.definition = strings.Replace(o.definition, "mode:", "min_file_age: 0s, mode:", 1)
			o.writeFile("a/orders1.csv", formatOrders(1))
			o.writeFile("a/orders2.csv", formatPaddedOrder(2))
			text := formatPaddedOrder(2)
			var appendRow func()
			appendRow = func() {
				text += "3,\n"
				o.writeFile("a/orders2.csv", text)
				o.partner.CallAfter(paddingBytes/4, appendRow)
			}
			o.partner.CallAfter(paddingBytes/4, appendRow)
			o.runAndCheck("orders2.csv:still_changing", "a1")
			o.partner.CallAfter(0, nil)
			o.writeFile("a/orders2.csv", formatOrders(2, 3))
			o.runAndCheck("", "a1 a2 a3")
		},
		"a run waits for a young file, and takes what it has become": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			modTime := time.Now().Add(-7 * time.Second)
			o.must(os.Chtimes(o.directory+"/a/orders.csv", modTime, modTime))
			timer := time.AfterFunc(time.Second, func() { o.writeFile("a/orders.csv", formatOrders(1, 2)) })
			defer timer.Stop()
			o.runAndCheck("", "a1 a2")
		},
		"a file waits for its ready marker": func(o *originTest) {
			o.definition, o.paths = strings.Replace(o.definition, "mode:", `ready_marker: "*.done", mode:`, 1), []string{o.inbox + "/*/*.csv"}
			o.writeFile("a/orders.csv", formatOrders(1))
			o.runAndCheck("orders.csv:marker_missing", "")
			o.writeFile("a/orders.done", "")
			o.runAndCheck("", "a1")
		},
		"a file that was moved is known": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			o.runAndCheck("", "a1")
			o.must(os.Rename(o.directory+"/a/orders.csv", o.directory+"/a/orders-old.csv"))
			o.runAndCheck("", "a1")
		},
	})
}

func TestUnreachableOrigin(t *testing.T) {
	runOriginTests(t, map[string]func(*originTest){
		"alone, it fails the run": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			o.runAndCheck("", "a1")
			o.paths = []string{o.inbox + "/missing/"}
			run := o.runJob(o.buildCurrentJob())
			o.assertEqual("error", run.Error, o.paths[0]+" is unreachable: it does not exist")
		},
		"the others load, and its pending file stays": func(o *originTest) {
			o.definition = strings.Replace(o.definition, "mode:", `ready_marker: "*.done", mode:`, 1)
			o.writeFile("a/orders.csv", formatOrders(1))
			o.runAndCheck("orders.csv:marker_missing", "")
			o.fillInbox(o.addLocalInbox("b/orders: id"), "b/orders: id,note 2,", "b/orders.done: ")
			o.partner.SetDown(true)
			o.runAndCheck("orders.csv:marker_missing "+o.schema+":list", "b2")
		},
		"a run lists it only once": func(o *originTest) {
			other := o.partner.WithNewPort(o.t)
			origintest.Setenv(o.t, other.ListVariables()...)
			other.SetDown(true)
			o.writeFile("a/orders.csv", formatOrders(1))
			o.paths = append(o.paths, other.URL+"/other/")
			o.runAndCheck("other:list", "a1")
			const attemptCount = 4
			o.assertEqual("connections", other.ConnectionCount.Load(), attemptCount)
		},
		"a replace table keeps its rows": func(o *originTest) {
			o.definition = strings.Replace(o.definition, "append", "replace", 1)
			o.writeFile("a/orders.csv", formatOrders(1))
			inbox := o.addLocalInbox("b/orders: id,note 2,")
			o.runAndCheck("", "a1 b2")
			o.fillInbox(inbox, "b/orders: id,note 3,")
			o.must(os.Rename(o.directory, o.directory+"-unmounted"))
			o.runAndCheck(o.schema+":list", "a1 b2")
			o.must(os.Rename(o.directory+"-unmounted", o.directory))
			o.runAndCheck("", "a1 b3")
		},
		"a list does not remove the keys of a part that it may have": func(o *originTest) {
			o.definition = `tables: {t: {files: "{shop}/orders_{as_of}*", key: [shop, id], complete_for: shop, columns: {shop: text, id: integer, note: text}}}`
			o.writeFile("a/orders_2026-01-01_x.csv", formatOrders(1))
			inbox := o.addLocalInbox("a/orders_2026-01-01_y: id,note 2,")
			o.runAndCheck("", "a1 a2")
			o.writeFile("a/orders_2026-01-02_x.csv", formatOrders(1))
			o.fillInbox(inbox, "a/orders_2026-01-02_y: id,note 2, 3,", "b/orders_2026-01-02: id,note 4,")
			o.must(os.Rename(o.directory, o.directory+"-unmounted"))
			o.runAndCheck("orders_2026-01-02_y.csv:unreachable "+o.schema+":list", "a1 a2 b4")
			o.assertEqual("removed rows", o.queryText(o.schema, "SELECT count(removed_at) FROM t"), "0")
			o.must(os.Rename(o.directory+"-unmounted", o.directory))
			o.runAndCheck("", "a1 a2 a3 b4")
			o.assertEqual("removed rows", o.queryText(o.schema, "SELECT count(removed_at) FROM t"), "0")
		},
		"a file that cannot be downloaded is pending": func(o *originTest) {
			o.writeFile("a/orders1.csv", formatOrders(1))
			o.writeFile("a/orders2.csv", formatPaddedOrder(2))
			var drop func()
			drop = func() {
				o.partner.DropConnections()
				o.partner.CallAfter(paddingBytes/2, drop)
			}
			o.partner.CallAfter(paddingBytes/2, drop)
			o.runAndCheck("orders2.csv:unreachable orders2.csv:download", "a1")
			o.partner.CallAfter(0, nil)
			o.runAndCheck("", "a1 a2")
		},
	})
}

func TestEncryptedFiles(t *testing.T) {
	g := origintest.NewGnuPG(t)
	setKeys := func(o *originTest, signersFile string) {
		origintest.Setenv(o.t, o.partner.FormatVariable("WAYBILL_PGP_KEY_FILE", g.KeyFile), o.partner.FormatVariable("WAYBILL_PGP_PASSPHRASE", origintest.PGPPassphrase),
			o.partner.FormatVariable("WAYBILL_PGP_SIGNERS_FILE", signersFile))
	}
	runOriginTests(t, map[string]func(*originTest){
		"the plaintext identifies a file, at any layer": func(o *originTest) {
			setKeys(o, "")
			o.writeFile("a/orders.csv.pgp", g.Encrypt(formatOrders(1), ""))
			o.writeFile("b/all.zip.GPG", g.Encrypt(o.buildZip(map[string]string{"orders.csv": formatOrders(2)}), ""))
			o.writeFile("c/all.zip", o.buildZip(map[string]string{"orders.csv.asc": g.Encrypt(formatOrders(3), "", "--armor")}))
			o.runAndCheck("", "a1 b2 c3")
			o.writeFile("a/orders.csv.pgp", g.Encrypt(formatOrders(1), "partner"))
			run := o.runAndCheck("", "a1 b2 c3")
			o.assertEqual("ledger", run.Tables["t"], ledger.Counts{Files: 3, FilesSkipped: 3})
			o.definition = strings.Replace(o.definition, "id: integer", "id: decimal", 1)
			o.must(os.RemoveAll(o.directory + "/b"))
			o.assertEqual("rows read from the retained bytes", o.runAndCheck("", "a1 b2 c3").Tables["t"].Read, 3)
		},
		"a held file is downloaded again only when it or the keys change": func(o *originTest) {
			message := g.Encrypt(formatPaddedOrder(1), "stranger", "--compress-algo", "none")
			o.writeFile("a/orders.csv.pgp", message)
			o.runAndCountDownloads("orders.csv.pgp:unreadable", "", 1)
			o.runAndCountDownloads("orders.csv.pgp:unreadable", "", 0)
			setKeys(o, "")
			o.runAndCountDownloads("", "a1", 1)
			o.writeFile("b/orders.csv.pgp", message[:len(message)-30])
			o.runAndCheck("orders.csv.pgp:unreadable", "a1")
			o.writeFile("b/orders.csv.pgp", g.Encrypt(formatOrders(2), ""))
			o.runAndCheck("", "a1 b2")
		},
		"with signers, every other file is held": func(o *originTest) {
			setKeys(o, g.SignersFile)
			o.writeFile("a/orders1.csv.pgp", g.Encrypt(formatOrders(1), "partner"))
			o.writeFile("a/orders2.csv.pgp", g.Encrypt(formatOrders(2), "stranger"))
			o.writeFile("a/orders3.csv.pgp", g.Encrypt(formatOrders(3), ""))
			o.writeFile("a/orders4.csv", formatOrders(4))
			o.addLocalInbox("b/orders: id,note 5,")
			o.runAndCheck("orders2.csv.pgp:unreadable orders3.csv.pgp:unreadable orders4.csv:unreadable", "a1 b5")
		},
	})
}

func TestArchive(t *testing.T) {
	tests := map[string]func(*originTest){
		"only committed files move": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			o.writeFile("b/all.zip", o.buildZip(map[string]string{"orders.csv": formatOrders(2), "readme.pdf": ""}))
			o.writeFile("c/all.zip", o.buildZip(map[string]string{"orders1.csv": formatOrders(3), "orders2.csv": ""}))
			o.writeFile("d/orders_2099-01-01.csv", formatOrders(4))
			o.writeFile("d/other.csv", formatOrders(5))
			const before = "a/orders.csv b/all.zip c/all.zip d/orders_2099-01-01.csv d/other.csv"
			job := o.buildCurrentJob()
			job.DryRun = true
			o.assertEqual("status of a dry run", o.runJob(job).Status, ledger.Succeeded)
			o.assertEqual("published despite a failed check", o.runJob(o.buildFailingJob()).Published, false)
			o.assertFiles(o.directory, before)
			o.assertEqual("archived files", o.runAndCheck("orders2.csv:empty orders_2099-01-01.csv:far_future", "a1 b2 c3").ArchivedFiles, 2)
			o.assertFiles(o.directory, "c/all.zip d/orders_2099-01-01.csv d/other.csv done/a/orders.csv done/b/all.zip")
			o.archive = nil
			o.runAndCheck("orders2.csv:empty orders_2099-01-01.csv:far_future", "a1 b2 c3")
		},
		"a name that comes again is a new file, and overwrites nothing": func(o *originTest) {
			o.definition = strings.Replace(o.definition, "mode:", `ready_marker: "*.done", mode:`, 1)
			o.writeFile("a/orders.csv", formatOrders(1))
			o.writeFile("a/orders.done", "")
			o.runAndCheck("", "a1")
			o.writeFile("a/orders.csv", formatOrders(22))
			o.runAndCheck("orders.csv:marker_missing", "a1")
			o.writeFile("a/orders.done", "")
			o.runAndCheck("", "a1 a22")
			o.assertFiles(o.directory, "done/a/orders.csv done/a/orders.done done/RUN/a/orders.csv done/RUN/a/orders.done")
			o.assertEqual("first file", origintest.ReadFiles(o.t, o.directory)["done/a/orders.csv"], formatOrders(1))
		},
		"two paths have the same name": func(o *originTest) {
			o.paths = []string{o.inbox + "/a", o.inbox + "/b"}
			o.writeFile("a/orders.csv", formatOrders(1))
			o.writeFile("b/orders.csv", formatOrders(2))
			o.runAndCheck("", "a1 b2")
			o.assertFiles(o.directory, "done/orders.csv done/RUN-2/orders.csv")
		},
		"a file that changed after the publish stays": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			o.check(o.runJobWithHooks(o.buildCurrentJob(), hooks{dag.Archive: func() { o.writeFile("a/orders.csv", formatOrders(1, 2)) }}), "", "a1")
			o.assertFiles(o.directory, "a/orders.csv")
			o.runAndCheck("", "a1 a2")
			o.assertFiles(o.directory, "done/a/orders.csv")
		},
		"a move that an interrupted attempt made is recorded": func(o *originTest) {
			o.writeFile("a/orders.csv", formatOrders(1))
			o.must(os.MkdirAll(o.directory+"/done/a", 0o755))
			move := func() { o.must(os.Rename(o.directory+"/a/orders.csv", o.directory+"/done/a/orders.csv")) }
			o.check(o.runJobWithHooks(o.buildCurrentJob(), hooks{dag.Archive: move}), "", "a1")
			o.writeFile("a/orders.csv", formatOrders(22))
			o.runAndCheck("", "a1 a22")
		},
	}
	both := map[string]func(*originTest){
		"a file that cannot be moved is reported, and moved by the next run": func(o *originTest) {
			o.paths, o.archive = []string{o.directory + "/a"}, []string{o.directory + "/done"}
			o.writeFile("a/orders.csv", formatOrders(1))
			o.writeFile("done", "")
			o.runAndCheck("orders.csv:archive", "a1")
			o.must(os.Remove(o.directory + "/done"))
			o.runAndCheck("", "a1")
			o.assertFiles(o.directory, "done/orders.csv")
		},
	}
	for name, test := range tests {
		both["SFTP: "+name] = func(o *originTest) {
			o.archive = []string{o.inbox + "/done"}
			test(o)
		}
		both["local: "+name] = func(o *originTest) {
			o.inbox, o.paths, o.archive = o.directory, []string{o.directory}, []string{o.directory + "/done"}
			test(o)
		}
	}
	runOriginTests(t, both)
}

func (o *originTest) buildFailingJob() store.Job {
	job := o.buildJob("name: test\nchecks: {never: SELECT 1}\n"+o.definition, o.schema, o.paths...)
	job.Archive = o.archive
	return job
}
