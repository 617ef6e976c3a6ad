package embedded

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
)

var errUnknownSchema = errors.New("was written by another version of Waybill")

// migrateStore gives target the schema and the rows of source, which may be the same file. A failure changes neither.
//
//  1. The server's migrations are applied to a copy of source.
//  2. The copy's rows are inserted into a new file. That applies the changes that have no migration, such as generated
//     columns, indexes and triggers.
func migrateStore(source, target storeFile, schema storeSchema) error {
	if compareStoreFiles(source, target) > 0 {
		return fmt.Errorf("%w, and this one reads up to %s", errUnknownSchema, schema.fileName)
	}
	var matches bool
	// A read-only connection does not checkpoint the write-ahead log, which would delay every start.
	err := withDatabase(source.path, "mode=ro", func(db *sql.DB) (err error) {
		matches, err = schema.matchesDatabase(db)
		return err
	})
	if err != nil || matches && source == target {
		return err
	}

	copyPath := target.path + ".copy"
	if err := os.RemoveAll(copyPath); err != nil {
		return err
	}
	defer os.Remove(copyPath)
	if err := withDatabase(source.path, "mode=rw", func(db *sql.DB) error {
		// Leaving WAL mode removes the log, which SQLite would otherwise apply to the new file.
		_, err := db.Exec("PRAGMA journal_mode = delete; VACUUM INTO ?", copyPath)
		return err
	}); err != nil {
		return err
	}
	if err := withDatabase(copyPath, scratchMode, func(db *sql.DB) error { return schema.applyMigrations(db, source.version) }); err != nil {
		return err
	}
	return buildStore(target.path, schema, func(path string) error {
		return withDatabase(path, scratchMode, func(db *sql.DB) error { return copyRows(db, copyPath) })
	})
}

// storedColumnsSQL omits generated columns, and the full-text tables that triggers maintain.
const storedColumnsSQL = `SELECT t.name AS table_name, c.name AS column_name
	FROM pragma_table_list t, pragma_table_xinfo(t.name, t.schema) c
	WHERE t.schema = 'source' AND t.type = 'table' AND t.name NOT LIKE 'sqlite_%' AND c.hidden = 0`

// copyRows replaces the rows of db with those of the file at sourcePath. It fails if db lacks one of that file's columns.
func copyRows(db *sql.DB, sourcePath string) error {
	if _, err := db.Exec("ATTACH ? AS source", sourcePath); err != nil {
		return err
	}
	var unknownColumn sql.NullString
	if err := db.QueryRow(`SELECT min(table_name || '.' || column_name) FROM (` + storedColumnsSQL + `)
		WHERE column_name NOT IN (SELECT name FROM pragma_table_xinfo(table_name, 'main'))`).Scan(&unknownColumn); err != nil {
		return err
	} else if unknownColumn.Valid {
		return fmt.Errorf("%w, and has the unknown column %s", errUnknownSchema, unknownColumn.String)
	}
	var statements string
	if err := db.QueryRow(`SELECT group_concat(format('DELETE FROM main."%w"; INSERT INTO main."%w" (%s) SELECT %s FROM source."%w"', table_name, table_name, names, names, table_name), ';')
		FROM (SELECT table_name, group_concat(format('"%w"', column_name)) AS names FROM (` + storedColumnsSQL + `) GROUP BY table_name)`).Scan(&statements); err != nil {
		return err
	}
	_, err := db.Exec(statements)
	return err
}
