package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// runOnTerminal returns what waybill writes to a pseudo-terminal on its standard output.
func (env *testEnv) runOnTerminal(args ...string) string {
	env.t.Helper()
	controller, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	env.requireNoError(err)
	defer controller.Close()
	env.requireNoError(unix.IoctlSetPointerInt(int(controller.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(controller.Fd()), unix.TIOCGPTN)
	env.requireNoError(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	env.requireNoError(err)
	command := exec.Command(env.binary, args...)
	command.Dir, command.Env, command.Stdout = env.directory, env.buildEnvironment(), terminal
	env.requireNoError(command.Start())
	env.requireNoError(terminal.Close())
	output, _ := io.ReadAll(controller) // it ends with EIO
	env.requireNoError(command.Wait())
	return strings.ReplaceAll(string(output), "\r\n", "\n")
}

func TestControlCodesAreEscapedOnlyForATerminal(t *testing.T) {
	t.Parallel()
	env := newSharedEnv(t)
	const cell, escaped = "a\x1b[2J\u009bb", `a\u001b[2J\u009bb`
	const query = "SELECT '" + cell + "' AS x"
	env.assertEqual("piped CSV", env.mustRunCommand("sql", "--csv", query), "x\n"+cell+"\n")
	env.assertEqual("CSV on a terminal", env.runOnTerminal("sql", "--csv", query), "x\n"+escaped+"\n")
	env.assertEqual("JSON on a terminal", env.runOnTerminal("sql", "--json", query), `{"columns":["x"],"rows":[["`+escaped+`"]]}`+"\n")

	env.writeFile("in/a.csv", "sku,site,qty\nA,x,1\nB,x,"+cell+"\n")
	env.runPipeline(env.writeFile("p.yaml", buildStockDefinition("qty: integer", "")), "in")
	deliveryID := env.queryText("SELECT _file FROM stock")
	for _, args := range [][]string{{"rejects", "--csv"}, {"deliveries", "--get", deliveryID}} {
		args = append(args, "p.yaml", "--schema", env.schema)
		piped := env.mustRunCommand(args...)
		env.assertContains(piped, cell)
		env.assertEqual(args[0]+" on a terminal", env.runOnTerminal(args...), strings.NewReplacer("\x1b", `\u001b`, "\u009b", `\u009b`).Replace(piped))
	}
}
