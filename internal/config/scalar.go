package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Date is a day, at midnight UTC.
type Date struct{ time.Time }

// UnmarshalYAML takes only year-first dates, which cannot be misread.
func (d *Date) UnmarshalYAML(node *yaml.Node) error {
	for _, layout := range []string{time.DateOnly, "2006-1-2", "2006/1/2", time.RFC3339} {
		if t, err := time.Parse(layout, node.Value); err == nil {
			d.Time = time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) // The day as written, in any zone.
			return nil
		}
	}
	return fmt.Errorf("%q is not a date such as 2027-01-31", node.Value)
}

func (d Date) String() string { return d.Format(time.DateOnly) }

// Duration is a length of time, which may be given in days.
type Duration struct{ time.Duration }

// UnmarshalYAML reads "90m", "4h" or "14d".
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if count, ok := strings.CutSuffix(node.Value, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		parsed = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a duration such as 90m, 4h or 14d", node.Value)
	}
	d.Duration = parsed
	return nil
}

// Command is an argument vector.
type Command []string

// UnmarshalYAML reads a list as it is, and a string as a line for sh.
func (c *Command) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*c = Command{"sh", "-c", node.Value}
		return nil
	}
	if node.Decode((*[]string)(c)) != nil {
		return errors.New("a command is a list of arguments, or one line for sh")
	}
	return nil
}
