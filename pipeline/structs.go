package pipeline

import (
	"fmt"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
)

// Columns describes a table by a struct with one exported field for each column.
// The fields of an embedded struct count as its own. The tags are:
//
//	db        the column's name, or "-" for a field that is no column
//	from      its headers, separated by |
//	validate  its rules
//	type      its Type, where the field's type does not settle it, as "date" for a time.Time
//	nulls     the cell values that mean blank, separated by |
//	upper     "true" to upper-case it
//	strip     the units to remove, separated by |
//	map       its replacements, as in "Germany=DE|France=FR"
//	format, default, template and sql, as in Column
//
// Build reports whatever is wrong with the struct.
func Columns[Row any]() []Column {
	row := reflect.TypeFor[Row]()
	if row.Kind() != reflect.Struct {
		return []Column{{Name: row.String(), Type: Text, flaw: "Columns needs a struct type"}}
	}
	var columns []Column
	for _, field := range reflect.VisibleFields(row) {
		name, tagged := field.Tag.Lookup("db")
		if name != "-" && (tagged || field.IsExported() && !field.Anonymous) {
			columns = append(columns, columnOf(field))
		}
	}
	return columns
}

func columnOf(field reflect.StructField) Column {
	tag := field.Tag.Get
	column := Column{
		Name: tag("db"), Type: Type(tag("type")), From: alternatives(tag("from")), Nulls: alternatives(tag("nulls")),
		Format: tag("format"), Validate: tag("validate"), Template: tag("template"), SQL: tag("sql"),
		Strip: alternatives(tag("strip")), Default: tag("default"), Map: map[string]string{},
	}
	for _, pair := range alternatives(tag("map")) {
		key, value, found := strings.CutLast(pair, "=")
		if column.Map[key] = value; !found {
			column.flaw = fmt.Sprintf(`field %s has %q in its map tag, which takes pairs such as "Germany=DE"`, field.Name, pair)
		}
	}
	if len(column.Map) == 0 {
		column.Map = nil
	}
	if column.Type == "" {
		column.Type = typeOf(field.Type)
	}
	if column.Type == "" {
		column.Type = Text
		column.flaw = fmt.Sprintf("field %s is a %s, which no column can hold", field.Name, field.Type)
	}
	if upper, tagged := field.Tag.Lookup("upper"); tagged {
		var err error
		if column.Upper, err = strconv.ParseBool(upper); err != nil {
			column.flaw = fmt.Sprintf(`field %s has upper:%q, which must be "true" or "false"`, field.Name, upper)
		}
	}
	if column.Name == "" {
		column.Name = field.Name
		column.flaw = fmt.Sprintf(`field %s needs a db tag with its column's name, or db:"-"`, field.Name)
	}
	return column
}

func alternatives(tag string) []string {
	if tag == "" {
		return nil
	}
	return strings.Split(tag, "|")
}

func typeOf(t reflect.Type) Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch value := reflect.Zero(t); {
	case t == reflect.TypeFor[udecimal.Decimal]():
		return Decimal
	case t == reflect.TypeFor[time.Time]():
		return Timestamp
	case t == reflect.TypeFor[time.Duration]():
		return Interval
	case t.Kind() == reflect.String:
		return Text
	case t.Kind() == reflect.Bool:
		return Boolean
	case value.CanInt() || value.CanUint():
		return Integer
	case value.CanFloat():
		return Float
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return List
	}
	return ""
}

// Queries returns a function that reads NAME.sql from files, which is usually
// an embed.FS. A file that cannot be read gives no SQL, and Build reports that.
func Queries(files fs.FS) func(name string) string {
	return func(name string) string {
		sql, _ := fs.ReadFile(files, name+".sql")
		return string(sql)
	}
}
