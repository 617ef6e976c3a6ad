package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

const oldestMajor = 14

var (
	// packageDirectories are where Debian, Red Hat and Homebrew put the server, which is seldom on PATH.
	packageDirectories = []string{
		"/usr/lib/postgresql/*/bin",
		"/usr/pgsql-*/bin",
		"/opt/homebrew/opt/postgresql*/bin",
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	}

	// releases can be downloaded, and their checksums are pinned. A new cluster gets the first.
	releases = []embeddedpostgres.PostgresVersion{
		embeddedpostgres.V18, embeddedpostgres.V17, embeddedpostgres.V16, embeddedpostgres.V15,
	}

	downloads embeddedpostgres.BinaryProvider = embeddedpostgres.DownloadProvider{CacheDir: getDownloadDirectory()}

	versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)
)

// findPrograms returns the directory with the server of that major version, or of any that is recent
// enough if major is empty. Installed ones come first.
func (r runner) findPrograms(ctx context.Context, major string) (string, error) {
	for _, bin := range listInstalledServers() {
		if found := r.getMajorVersion(bin); strconv.Itoa(found) == major || major == "" && found >= oldestMajor {
			return bin, nil
		}
	}
	bin, err := r.downloadServer(ctx, major)
	switch {
	case err == nil:
		return bin, nil
	case major == "":
		return "", fmt.Errorf("found no PostgreSQL %d or later to run, and cannot download it (%w); install it, or set WAYBILL_DATABASE_URL", oldestMajor, err)
	default:
		return "", fmt.Errorf("the private cluster opens only with PostgreSQL %s, which is not installed and cannot be downloaded (%w); install that version", major, err)
	}
}

// listInstalledServers lists the directories that hold a server: those on PATH, then the packaged ones, newest first.
func listInstalledServers() []string {
	directories := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range packageDirectories {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches)
		directories = append(directories, matches...)
	}
	return slices.DeleteFunc(directories, func(bin string) bool {
		_, err := os.Stat(filepath.Join(bin, "initdb"))
		return err != nil || !filepath.IsAbs(bin)
	})
}

// getMajorVersion returns 0 for a server that cannot run, such as one that the account may not read.
func (r runner) getMajorVersion(bin string) int {
	out, _ := r.buildCommand(filepath.Join(bin, "postgres"), "--version").Output()
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1]))
	return major
}

func (r runner) downloadServer(ctx context.Context, major string) (string, error) {
	index := slices.IndexFunc(releases, func(release embeddedpostgres.PostgresVersion) bool {
		return strings.HasPrefix(string(release), major)
	})
	if index < 0 {
		return "", fmt.Errorf("no release of %s is pinned", major)
	}
	installation, err := downloads.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: releases[index], GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	// The lease only guards against pruning, and nothing prunes this cache.
	defer func() { _ = installation.Release() }()
	if r.account != nil {
		if err := makeWorldReadable(installation.Dir); err != nil {
			return "", err
		}
	}
	bin := filepath.Join(installation.Dir, "bin")
	if out, err := r.buildCommand(filepath.Join(bin, "postgres"), "--version").CombinedOutput(); err != nil {
		return "", fmt.Errorf("the downloaded server does not run here: %s", cmp.Or(strings.TrimSpace(string(out)), err.Error()))
	}
	return bin, nil
}

// getDownloadDirectory returns a path outside root's own directories, which the account that runs the server cannot enter.
func getDownloadDirectory() string {
	if os.Geteuid() == 0 {
		return "/var/cache/waybill-postgresql"
	}
	return "" // the library's directory in the user's cache
}

// makeWorldReadable lets other users run a downloaded release, which lies two directories deep in the cache.
func makeWorldReadable(release string) error {
	entry := filepath.Dir(release)
	if err := os.Chmod(filepath.Dir(entry), 0o755); err != nil {
		return err
	}
	return filepath.WalkDir(entry, func(path string, file os.DirEntry, err error) error {
		if err != nil || file.Type() == os.ModeSymlink {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}
