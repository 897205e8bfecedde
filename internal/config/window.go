package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A window means the same on a machine with no zone files.
)

// Window is a time of the week in which an environment may be changed.
type Window struct {
	// Days are those on which it opens, such as "mon" or "mon-thu". None means all.
	Days []string `yaml:"days"`
	// From and To are times of day. One that does not end later ends on the next day.
	From     string `yaml:"from"`
	To       string `yaml:"to"`
	Timezone string `yaml:"timezone"`
}

// NextWindow returns now if the environment may be changed, or else when it next may.
func (e Environment) NextWindow(now time.Time) time.Time {
	var next time.Time
	for _, window := range e.Windows {
		if opens := window.next(now); next.IsZero() || opens.Before(next) {
			next = opens
		}
	}
	return cmp.Or(next, now)
}

// next goes by the clock on the wall, through changes of daylight saving.
func (w Window) next(now time.Time) time.Time {
	zone, _ := time.LoadLocation(w.Timezone) // Parse has checked all of the window.
	days, _ := weekdays(w.Days)
	from, _ := minuteOfDay(cmp.Or(w.From, "00:00"))
	to, _ := minuteOfDay(cmp.Or(w.To, "24:00"))
	if to <= from {
		to += 24 * 60
	}
	year, month, today := now.In(zone).Date()
	for day := today - 1; ; day++ {
		opens, closes := time.Date(year, month, day, 0, from, 0, 0, zone), time.Date(year, month, day, 0, to, 0, 0, zone)
		switch {
		case !days[time.Date(year, month, day, 12, 0, 0, 0, zone).Weekday()] || !now.Before(closes):
		case now.Before(opens):
			return opens
		default:
			return now
		}
	}
}

func minuteOfDay(text string) (minute int, ok bool) {
	if text == "24:00" {
		return 24 * 60, true
	}
	clock, err := time.Parse("15:04", text)
	return clock.Hour()*60 + clock.Minute(), err == nil
}

var dayNames = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}

func weekdays(ranges []string) (days [7]bool, ok bool) {
	if len(ranges) == 0 {
		ranges = []string{"sun-sat"}
	}
	number := func(name string) int {
		name = strings.ToLower(strings.TrimSpace(name))
		return slices.IndexFunc(dayNames, func(day string) bool { return len(name) >= 3 && strings.HasPrefix(day, name) })
	}
	for _, text := range ranges {
		first, last, _ := strings.Cut(text, "-")
		day, end := number(first), number(cmp.Or(last, first))
		if day < 0 || end < 0 {
			return days, false
		}
		for days[day] = true; day != end; days[day] = true {
			day = (day + 1) % 7
		}
	}
	return days, true
}

func (k *checker) checkWindow(at string, w Window) {
	if _, ok := weekdays(w.Days); !ok {
		k.fault(at+".days", "bad-value", fmt.Sprintf("%q are not all days of the week.", w.Days), "Write them as [mon-thu, sat].")
	}
	for key, text := range map[string]string{".from": w.From, ".to": w.To} {
		if _, ok := minuteOfDay(text); !ok && text != "" {
			k.fault(at+key, "bad-value", fmt.Sprintf("%q is not a time of day.", text), `Write it as "09:00" or "17:30".`)
		}
	}
	if _, err := time.LoadLocation(w.Timezone); err != nil || w.Timezone == "Local" {
		k.fault(at+".timezone", "bad-value", fmt.Sprintf("%q is not a time zone.", w.Timezone), "Name one such as Europe/Berlin, or leave it out for UTC.")
	}
}
