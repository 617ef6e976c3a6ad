package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

// runShellScript runs script with the binary on PATH, requires the given exit status and returns its standard output.
func (env *testEnv) runShellScript(script string, status int) string {
	env.t.Helper()
	return env.waitForStatus(env.launchProgram("sh", "-ec", fmt.Sprintf("PATH=%q:$PATH\n%s", filepath.Dir(env.binary), script)), status).stdout
}

var commandAndOutputPattern = regexp.MustCompile("(?s)```sh\n(.*?)```\\s*(?:```text\n(.*?)```)?")

// TestTutorialBadNight runs each sh block of the tutorial's second part. Its output must contain the lines of the
// text block that follows it, apart from the widths of spaces.
func TestTutorialBadNight(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	_, part, _ := strings.Cut(env.readFile(filepath.Join(testenv.Root(), "docs/tutorial.md")), "## A bad night")
	blocks := commandAndOutputPattern.FindAllStringSubmatch(part, -1)
	if len(blocks) < 2 {
		t.Fatalf("the tutorial's bad night has %d sh blocks", len(blocks))
	}
	env.runShellScript(fmt.Sprintf("HOME=$PWD; cd %q\n%s", testenv.Root(), blocks[0][1]), 0)
	collapseSpaces := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, block := range blocks[1:] {
		script, expectedOutput, status := block[1], block[2], 0
		if strings.Contains(script, "# exits with status 3") {
			status = 3
		}
		output := collapseSpaces(env.runShellScript("cd supply\n"+script, status))
		for line := range strings.Lines(expectedOutput) {
			env.assertContains(output, collapseSpaces(line))
		}
	}
}
