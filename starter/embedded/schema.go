package embedded

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"

	serverschema "go.temporal.io/server/schema"
	"go.temporal.io/server/schema/sqlite"
)

// storeSchema is the SQLite schema that a version of the server requires.
type storeSchema struct {
	fileName string
	assets   fs.FS
}

var currentSchema = storeSchema{"history-" + sqlite.Version + "-" + sqlite.VisibilityVersion + ".sqlite", serverschema.Assets()}

const schemaDir = "sqlite/v3"

// schemaVersion is a major and a minor number.
type schemaVersion [2]int

// readSQL concatenates the named files of dir.
func (s storeSchema) readSQL(dir string, names ...string) (statements string, err error) {
	for _, name := range names {
		text, err := fs.ReadFile(s.assets, path.Join(dir, name))
		if err != nil {
			return "", err
		}
		statements += string(text) + "\n;"
	}
	return statements, nil
}

func (s storeSchema) readDefinition() (string, error) {
	return s.readSQL(schemaDir, "temporal/schema.sql", "visibility/schema.sql")
}

func (s storeSchema) createTables(db *sql.DB) error {
	definition, err := s.readDefinition()
	if err != nil {
		return err
	}
	if _, err := db.Exec(definition); err != nil {
		return err
	}
	fingerprint, err := s.computeFingerprint(db)
	if err == nil {
		_, err = db.Exec(fmt.Sprintf("PRAGMA user_version = %d", fingerprint))
	}
	return err
}

// computeFingerprint hashes the schema that the server requires with the one that db has. Version numbers are not
// sufficient, since the server has added columns without raising them.
func (s storeSchema) computeFingerprint(db *sql.DB) (int32, error) {
	required, err := s.readDefinition()
	if err != nil {
		return 0, err
	}
	var actual string
	err = db.QueryRow(`SELECT coalesce(group_concat(sql, ';' ORDER BY name), '') FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'`).Scan(&actual)
	return int32(crc32.ChecksumIEEE([]byte(required + actual))), err
}

// matchesDatabase reports whether db was created with this schema, and still has it.
func (s storeSchema) matchesDatabase(db *sql.DB) (bool, error) {
	var recorded int32
	if err := db.QueryRow("PRAGMA user_version").Scan(&recorded); err != nil {
		return false, err
	}
	fingerprint, err := s.computeFingerprint(db)
	return fingerprint == recorded, err
}

// applyMigrations applies the server's migrations of the main schema that follow version. Visibility has none.
func (s storeSchema) applyMigrations(db *sql.DB, version schemaVersion) error {
	manifestPaths, err := fs.Glob(s.assets, schemaDir+"/temporal/versioned/*/manifest.json")
	if err != nil {
		return err
	}
	parseVersion := func(manifestPath string) []int {
		var major, minor int
		_, _ = fmt.Sscanf(path.Base(path.Dir(manifestPath)), "v%d.%d", &major, &minor)
		return []int{major, minor}
	}
	slices.SortFunc(manifestPaths, func(a, b string) int { return slices.Compare(parseVersion(a), parseVersion(b)) })
	for _, manifestPath := range manifestPaths {
		if slices.Compare(parseVersion(manifestPath), version[:]) <= 0 {
			continue
		}
		if err := s.applyMigration(db, manifestPath); err != nil {
			return fmt.Errorf("%s: %w", path.Dir(manifestPath), err)
		}
	}
	return nil
}

func (s storeSchema) applyMigration(db *sql.DB, manifestPath string) error {
	text, err := fs.ReadFile(s.assets, manifestPath)
	if err != nil {
		return err
	}
	var manifest struct {
		Files []string `json:"SchemaUpdateCqlFiles"`
	}
	if err := json.Unmarshal(text, &manifest); err != nil {
		return err
	}
	statements, err := s.readSQL(path.Dir(manifestPath), manifest.Files...)
	if err == nil {
		_, err = db.Exec(statements)
	}
	return err
}
