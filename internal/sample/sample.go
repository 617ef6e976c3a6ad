// Package sample makes up small inputs for the built-in pipelines. They are
// the same every time, and have the flaws of real deliveries.
package sample

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
)

// Write fills the subdirectories retail, sales, cars, procurement and procurement-late of directory. cars gets
// its first night, and procurement-late the orders that the orphaned lines of procurement refer to.
func Write(directory string) error {
	grocery, conditions := sales(newDice())
	if err := writeSheets(directory, slices.Concat(retail(newDice()), []*sheet{grocery}, procurement(newDice()))); err != nil {
		return err
	}
	if err := WriteCarNight(directory, 0); err != nil {
		return err
	}
	return parquet.WriteFile(filepath.Join(directory, "sales", "extra_data.parquet"), conditions)
}

// WriteCarNight adds the feeds that arrive on one night to the subdirectory cars. nightIndex is below CarNightCount.
func WriteCarNight(directory string, nightIndex int) error {
	return writeSheets(directory, buildCarNights(newDice())[nightIndex])
}

func writeSheets(directory string, sheets []*sheet) error {
	for _, s := range sheets {
		if err := s.write(directory); err != nil {
			return err
		}
	}
	return nil
}

// sheet is a CSV file. Its first row is the header.
type sheet struct {
	path string
	rows [][]string
}

func newSheet(path, header string) *sheet {
	return &sheet{path, [][]string{strings.Split(header, ",")}}
}

func (s *sheet) add(cells ...string) { s.rows = append(s.rows, cells) }

// spoil overwrites one cell, as a partner's slip would.
func (s *sheet) spoil(line int, header, value string) {
	s.rows[line-1][slices.Index(s.rows[0], header)] = value
}

func (s *sheet) write(dir string) error {
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(s.rows); err != nil {
		return err
	}
	path := filepath.Join(dir, s.path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

// dice is seeded chance. Each pipeline has its own, so that a change to one sample leaves the others.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(2025, 1))} }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

// skewed is a number below n, small ones more often.
func (d dice) skewed(n int) int { return min(d.IntN(n), d.IntN(n)) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// favour picks early choices more often.
func favour[T any](d dice, choices ...T) T { return choices[d.skewed(len(choices))] }

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
