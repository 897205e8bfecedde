package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// writeTable aligns cells that are already clean, and may be coloured.
func writeTable(out io.Writer, rows [][]string) {
	var widths []int
	visible := func(cell string) int { return utf8.RuneCountInString(colourCode.ReplaceAllString(cell, "")) }
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], visible(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-visible(cell)+2))
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}

func header(s Style, titles ...string) []string {
	for i, title := range titles {
		titles[i] = s.Dim(title)
	}
	return titles
}

// firstLine fits a reason into a table's cell.
func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return Clean(line)
}

// UnitList is the JSON form of every result that has a row for each unit.
type UnitList[T any] struct {
	Units []T `json:"units"`
}

// ListOf never writes its rows as null.
func ListOf[T any](rows []T) UnitList[T] { return UnitList[T]{append([]T{}, rows...)} }
