package embedded

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

const retention = 30 * 24 * time.Hour

// storeFile is a SQLite file. The server never migrates one or checks its version, so its name records the versions.
type storeFile struct {
	path                       string
	version, visibilityVersion schemaVersion
}

func compareStoreFiles(a, b storeFile) int {
	return slices.Compare(slices.Concat(a.version[:], a.visibilityVersion[:]), slices.Concat(b.version[:], b.visibilityVersion[:]))
}

func parseStorePath(path string) (file storeFile, isStore bool) {
	file.path = path
	_, err := fmt.Sscanf(filepath.Base(path), "history-%d.%d-%d.%d.sqlite", &file.version[0], &file.version[1], &file.visibilityVersion[0], &file.visibilityVersion[1])
	return file, err == nil && filepath.Ext(path) == ".sqlite"
}

// openStore returns the settings of the SQLite file in dir, which it creates or migrates if necessary.
func openStore(dir string, schema storeSchema) (*config.SQL, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the embedded Temporal's directory: %w", err)
	}
	var files []storeFile
	for _, entry := range entries {
		if file, isStore := parseStorePath(filepath.Join(dir, entry.Name())); isStore {
			files = append(files, file)
		}
	}
	target, _ := parseStorePath(filepath.Join(dir, schema.fileName))
	if len(files) == 0 {
		if err := buildStore(target.path, schema, createNamespace); err != nil {
			return nil, fmt.Errorf("cannot create the embedded Temporal's history in %s: %w", dir, err)
		}
	} else {
		// There are two files if a migration was interrupted before it removed the older one.
		newest := slices.MaxFunc(files, compareStoreFiles)
		if err := migrateStore(newest, target, schema); errors.Is(err, errUnknownSchema) {
			return nil, fmt.Errorf("%s %w; upgrade Waybill, or remove that directory, which loses the schedules and the history in the web UI", newest.path, err)
		} else if err != nil {
			return nil, fmt.Errorf("cannot migrate %s, which is unchanged: %w", newest.path, err)
		}
	}
	for _, file := range files {
		if file != target {
			_ = os.Remove(file.path) // the next start tries again
		}
	}
	return newSQLiteConfig(target.path, map[string]string{"mode": "rw", "journal_mode": "wal", "synchronous": "full", "busy_timeout": "10000"}), nil
}

// buildStore creates a file with the schema and calls fill on it. It uses another name until the file is complete.
func buildStore(path string, schema storeSchema, fill func(path string) error) error {
	temporaryPath := path + ".new"
	if err := os.RemoveAll(temporaryPath); err != nil {
		return err
	}
	defer os.Remove(temporaryPath)
	if err := withDatabase(temporaryPath, scratchMode, schema.createTables); err != nil {
		return err
	}
	if err := fill(temporaryPath); err != nil {
		return err
	}
	file, err := os.Open(temporaryPath)
	if err != nil {
		return err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporaryPath, path); err != nil {
		return err
	}
	// The rename must be durable before the file of an older version is removed.
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(directory.Sync(), directory.Close())
}

func createNamespace(path string) error {
	defaults, err := sqlite.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	defaults.Detail.Config.Retention = durationpb.New(retention)
	return sqlite.CreateNamespaces(newSQLiteConfig(path, map[string]string{"mode": "rw", "journal_mode": "memory", "synchronous": "off"}), defaults)
}

func newSQLiteConfig(path string, attributes map[string]string) *config.SQL {
	return &config.SQL{
		PluginName:        sqliteplugin.PluginName,
		DatabaseName:      escapePath(path), // the server concatenates it into a URI
		ConnectAttributes: attributes,
	}
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// scratchMode opens a file that is discarded after a crash.
const scratchMode = "mode=rwc&_pragma=journal_mode(memory)&_pragma=synchronous(off)"

// withDatabase calls use with one connection, through the driver that the server's plugin imports.
func withDatabase(path, parameters string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+escapePath(path)+"?"+parameters)
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	return errors.Join(use(db), db.Close())
}
