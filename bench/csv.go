package main

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// groupHeaders are the columns, one in each layout, that get a suffix to distinguish the copies of a row.
var groupHeaders = []string{"PO Number (Header)", "Dealer ID", "DealerId", "InvoiceNo"}

// newTenfoldInput has ten copies of each row of base, with a digit appended to the order number,
// dealer ID or invoice number.
func newTenfoldInput(base input) input {
	return input{base.name + "-x10", func(ctx context.Context, o options, directory string) error {
		from, err := base.ensureDirectory(ctx, o)
		if err != nil {
			return err
		}
		return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
			if err := errors.Join(err, ctx.Err()); err != nil || entry.IsDir() {
				return err
			}
			copies := slices.Repeat([]string{filepath.Join(from, path)}, 10)
			return concatenateCSV(filepath.Join(directory, path), copies, func(source, _ int, header, cells []string) {
				group := slices.IndexFunc(header, func(name string) bool { return slices.Contains(groupHeaders, name) })
				cells[group] += strconv.Itoa(source)
			})
		})
	}}
}

// rowEditor modifies the cells of one row of one source. Both indexes start at 0.
type rowEditor func(source, row int, header, cells []string)

// concatenateCSV writes sources, which have the same header, to path. editRow may be nil.
func concatenateCSV(path string, sources []string, editRow rowEditor) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := csv.NewWriter(file)
	for i := 0; i < len(sources) && err == nil; i++ {
		err = appendRows(out, sources[i], i, editRow)
	}
	out.Flush()
	return errors.Join(err, out.Error(), file.Close())
}

func appendRows(out *csv.Writer, path string, source int, editRow rowEditor) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := csv.NewReader(file)
	header, err := in.Read()
	if err == nil && source == 0 {
		err = out.Write(header)
	}
	for row := 0; err == nil; row++ {
		var cells []string
		if cells, err = in.Read(); err != nil {
			break
		}
		if editRow != nil {
			editRow(source, row, header, cells)
		}
		err = out.Write(cells)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
