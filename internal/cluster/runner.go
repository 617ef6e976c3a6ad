package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// runner runs PostgreSQL's programs.
type runner struct {
	bin string
	log string
	// account is the user that root runs them as, since they refuse root. It is nil for other users.
	account *syscall.Credential
}

// newRunner finds the programs of one major version, or of any if major is empty.
func (c *Cluster) newRunner(ctx context.Context, major string) (r runner, err error) {
	r.log = c.getLogPath()
	if os.Geteuid() == 0 {
		if r.account, err = findUnprivilegedAccount(); err != nil {
			return r, err
		}
	}
	r.bin, err = r.findPrograms(ctx, major)
	return r, err
}

func findUnprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(account.Uid)
			gid, gidErr := strconv.Atoi(account.Gid)
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
		}
	}
	return nil, errors.New("PostgreSQL refuses to run as root, and there is no user postgres or nobody to run it as; run Waybill as an ordinary user")
}

// buildCommand prepares a program to run in a session of its own, isolated from the terminal's Ctrl-C,
// and without the caller's environment, whose secrets and PG variables are not meant for it.
func (r runner) buildCommand(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: r.account}
	return cmd
}

// start runs a program on a data directory. The program and its children inherit the open directory and
// a lock on it, which lasts until the last of them has exited.
func (r runner) start(data, input, program string, args ...string) (*exec.Cmd, error) {
	directory, err := os.Open(data)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	if err := syscall.Flock(int(directory.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	if r.account != nil {
		if err := r.chownData(data); err != nil {
			return nil, fmt.Errorf("cannot change the data directory's owner to the user that runs PostgreSQL (%w); run Waybill as an ordinary user", err)
		}
		// That user reaches the data through the inherited descriptor, although it may not enter the parent directories.
		if runtime.GOOS != "linux" {
			return nil, errors.New("only on Linux can root run the private PostgreSQL; run Waybill as an ordinary user")
		}
		data = "/proc/self/fd/3"
	}
	log, err := os.OpenFile(r.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := r.buildCommand(filepath.Join(r.bin, program), args...)
	cmd.Env = append(cmd.Env, "PGDATA="+data)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), log, log
	cmd.ExtraFiles = []*os.File{directory}
	return cmd, cmd.Start()
}

func (r runner) run(data, input, program string, args ...string) error {
	cmd, err := r.start(data, input, program, args...)
	if err != nil {
		return err
	}
	return cmd.Wait()
}

// chownData gives the account a data directory that is new, or that root restored from a copy.
func (r runner) chownData(data string) error {
	uid, gid := int(r.account.Uid), int(r.account.Gid)
	if info, err := os.Stat(data); err != nil || getOwnerUID(info) == uid {
		return err
	}
	root, err := os.OpenRoot(data)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		return root.Lchown(path, uid, gid)
	})
	if err != nil {
		return err
	}
	// The directory is changed last, since its owner marks the change as complete.
	return os.Chown(data, uid, gid)
}

// isInUse reports whether a program that was started on the directory is still alive.
func isInUse(data string) bool {
	directory, err := os.Open(data)
	if err != nil {
		return false
	}
	defer directory.Close()
	return errors.Is(syscall.Flock(int(directory.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
