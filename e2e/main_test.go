package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// tempDirectory holds the binary and the home directory of the shared servers.
var tempDirectory string

func TestMain(m *testing.M) {
	var err error
	if tempDirectory, err = os.MkdirTemp("", "waybill-e2e-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := testenv.Main(m)
	if sharedServer.up != nil {
		sharedServer.up.stop()
	}
	_ = os.RemoveAll(tempDirectory)
	os.Exit(status)
}

var buildBinary = sync.OnceValues(func() (string, error) {
	// Read every directory, because go test caches a result until a file that the test accessed changes.
	err := filepath.WalkDir(testenv.Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(tempDirectory, "waybill")
	command := exec.Command("go", "build", "-o", path, ".")
	command.Dir = testenv.Root()
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

func getBinary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// sharedServer is one `waybill up` on a private cluster, for tests that do not stop or crash it.
var sharedServer struct {
	once sync.Once
	up   *process
	env  *testEnv
}

// newSharedEnv returns a testEnv on the shared servers, with its own directory and schema.
func newSharedEnv(t *testing.T) *testEnv {
	t.Helper()
	sharedServer.once.Do(func() {
		env := &testEnv{t: t, binary: getBinary(t), directory: tempDirectory, variables: []string{"WAYBILL_HOME=" + filepath.Join(tempDirectory, "home")}}
		sharedServer.up = env.launchCommand("up", "--ui-port", "0")
		env.waitUntilUp(sharedServer.up)
		sharedServer.env = env
	})
	if sharedServer.env == nil {
		t.Fatal("the shared servers did not start")
	}
	env := newStandaloneEnv(t)
	shared := sharedServer.env
	env.variables, env.databaseURL = append(env.variables, shared.variables...), shared.databaseURL
	env.consoleLink = shared.consoleLink
	env.uiURL, env.uiToken, env.temporalConfig = shared.uiURL, shared.uiToken, shared.temporalConfig
	return env
}
