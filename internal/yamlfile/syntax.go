package yamlfile

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
)

var (
	locatedError  = regexp.MustCompile(`^line (\d+)(?:, column \d+)?: (.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

func syntaxError(file string, text []byte, err error) error {
	cause, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if match := locatedError.FindStringSubmatch(cause); match != nil {
		line, _ = strconv.Atoi(match[1])
		cause = match[2]
	}
	if strings.HasPrefix(cause, "did not find expected") {
		line = firstFaultyLine(text, line, err)
	}
	// The library quotes the name, which may be a password that starts with a star.
	if match := unknownAnchor.FindStringSubmatch(cause); match != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
		return diag.At(file, max(line, 1+bytes.Count(before, []byte("\n"))), "bad-yaml", "A value starts with *, but no anchor has that name.",
			"Put the value in quotes, or define the anchor above it.")
	}
	if pasted := pastingError(file, text, line); pasted != nil {
		return pasted
	}
	return diag.At(file, line, "bad-yaml", "This is not valid YAML: "+cause+".",
		"Check the indentation (spaces, not tabs), quotes and brackets on this line and just around it.")
}

// firstFaultyLine finds the shortest start of a text that has its fault. The library
// only names the line before the enclosing mapping, which may be far above.
func firstFaultyLine(text []byte, from int, fault error) int {
	const largest = 256 << 10
	if len(text) > largest {
		return from
	}
	lines := slices.Collect(bytes.Lines(text))
	return min(len(lines), from+sort.Search(len(lines)-from+1, func(more int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(bytes.Join(lines[:from+more], nil)))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == fault.Error()
			}
		}
	}))
}

// pastingMarks are what copying from a page or a chat leaves behind, which the
// library's messages do not name.
var pastingMarks = []struct {
	mark       *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile("^```"), "This line is a Markdown fence.", "Remove the lines that start with ```."},
	{regexp.MustCompile(`^ *\t\s*[^\s#]`), "This line is indented with a tab.", "Indent with spaces."},
	{regexp.MustCompile(`^[ -]*([\w.-]+:)?\x{a0}`), "This line has a no-break space (U+00A0) where YAML needs a plain one.", "Type the spaces again."},
}

// pastingError looks beside the line too, since the parser may notice one line off.
func pastingError(file string, text []byte, near int) error {
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number < near-1 || number > near+1 {
			continue
		}
		for _, known := range pastingMarks {
			if known.mark.Match(line) {
				return diag.At(file, number, "bad-yaml", known.cause, known.fix)
			}
		}
	}
	return nil
}
