package plan

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pandu-ops/pandu/internal/plan/jsonscan"
)

// Decoder builds values from JSON. Its zero value is ready to use.
type Decoder struct {
	// stack holds the members of the containers being read, so that each is
	// allocated once, at its final size.
	stack []Member
	// recent shares the short strings that a plan repeats in every resource.
	recent []string
	seed   maphash.Seed
}

// NewDecoder returns a decoder for many values that are much alike.
func NewDecoder() *Decoder { return &Decoder{recent: make([]string, 4096), seed: maphash.MakeSeed()} }

// ParseJSON reads one plain JSON document. It refuses repeated keys.
func ParseJSON(data []byte) (Value, error) {
	var (
		s jsonscan.Scanner
		d Decoder
	)
	s.Reset(data)
	v := d.Value(&s)
	if s.End(); s.Err() != nil {
		return Value{}, s.Err()
	}
	return v, nil
}

// Intern returns text as a string, and saves the allocation if it was seen lately.
func (d *Decoder) Intern(text []byte) string {
	const longestShared = 64
	if d.recent == nil || len(text) > longestShared {
		return string(text)
	}
	slot := &d.recent[maphash.Bytes(d.seed, text)%uint64(len(d.recent))]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

// Value reads the scanner's next value.
func (d *Decoder) Value(s *jsonscan.Scanner) Value {
	switch s.Peek() {
	case '{':
		return d.object(s, d.Value)
	case '[':
		return d.list(s, d.Value)
	case '"':
		return Value{kind: KindString, text: d.Intern(s.Text())}
	case 'n':
		s.Null()
		return Value{}
	case 't', 'f':
		return Bool(s.Bool())
	default:
		return number(d.Intern(s.Number()))
	}
}

// Mask reads a tree of booleans for WithUnknown or WithSensitive. Any part
// that has no true in it becomes null.
func (d *Decoder) Mask(s *jsonscan.Scanner) Value {
	var mask Value
	switch s.Peek() {
	case '{':
		mask = d.object(s, d.Mask)
	case '[':
		mask = d.list(s, d.Mask)
	default:
		if s.Bool() {
			return Bool(true)
		}
	}
	if slices.ContainsFunc(mask.members(), func(m Member) bool { return !m.Value.IsZero() }) {
		return mask
	}
	return Value{}
}

func (d *Decoder) list(s *jsonscan.Scanner, read func(*jsonscan.Scanner) Value) Value {
	base := len(d.stack)
	s.Array(func() {
		item := read(s)
		d.stack = append(d.stack, Member{Value: item})
	})
	items := slices.Clone(d.stack[base:])
	d.stack = d.stack[:base]
	return container(KindList, items)
}

func (d *Decoder) object(s *jsonscan.Scanner, read func(*jsonscan.Scanner) Value) Value {
	base, ascending := len(d.stack), true
	s.Object(func(key []byte) {
		member := Member{Key: d.Intern(key)}
		member.Value = read(s)
		ascending = ascending && (len(d.stack) == base || d.stack[len(d.stack)-1].Key < member.Key)
		d.stack = append(d.stack, member)
	})
	members := d.stack[base:]
	d.stack = d.stack[:base]
	if !ascending {
		slices.SortFunc(members, byKey)
		for i := 1; i < len(members); i++ {
			if members[i].Key == members[i-1].Key {
				s.Fail(jsonscan.ErrDuplicateKey)
			}
		}
	}
	return container(KindObject, slices.Clone(slices.DeleteFunc(members, isNullMember)))
}

// number gives a JSON number its one spelling, so that 1.50 and 15e-1 are
// equal. It moves digits, and so loses none.
func number(text string) Value {
	if !strings.ContainsAny(text, ".eE") && text != "-0" {
		return Value{kind: KindNumber, text: text}
	}
	unsigned, negative := strings.CutPrefix(text, "-")
	mantissa, exponentText, scaled := strings.Cut(strings.ToLower(unsigned), "e")
	exponent, err := strconv.Atoi(exponentText)
	const longestExpansion = 400
	if scaled && (err != nil || exponent > longestExpansion || exponent < -longestExpansion) {
		return Value{kind: KindNumber, text: text}
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, point := whole+fraction, len(whole)+exponent
	digits = strings.Repeat("0", max(-point, 0)) + digits + strings.Repeat("0", max(point-len(digits), 0))
	point = max(point, 0)
	if text = strings.TrimLeft(digits[:point], "0"); text == "" {
		text = "0"
	}
	if fraction = strings.TrimRight(digits[point:], "0"); fraction != "" {
		text += "." + fraction
	}
	if negative && text != "0" {
		text = "-" + text
	}
	return Value{kind: KindNumber, text: text}
}

// FromGo converts decoded JSON or YAML: maps, slices, strings, booleans and
// numbers, which may hold Values. What JSON cannot say becomes a string.
func FromGo(v any) Value {
	switch v := v.(type) {
	case nil:
		return Value{}
	case Value:
		return v
	case json.Number:
		return numberOrString(v.String())
	case time.Time:
		return String(v.Format(time.RFC3339Nano))
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.Bool:
		return Bool(r.Bool())
	case r.Kind() == reflect.String:
		return String(r.String())
	case r.CanInt():
		return number(strconv.FormatInt(r.Int(), 10))
	case r.CanUint():
		return number(strconv.FormatUint(r.Uint(), 10))
	case r.CanFloat():
		return numberOrString(strconv.FormatFloat(r.Float(), 'g', -1, r.Type().Bits()))
	case r.Kind() == reflect.Slice, r.Kind() == reflect.Array:
		items := make([]Member, r.Len())
		for i := range items {
			items[i].Value = FromGo(r.Index(i).Interface())
		}
		return container(KindList, items)
	case r.Kind() == reflect.Map:
		members := make([]Member, 0, r.Len())
		for key, value := range r.Seq2() {
			members = append(members, Member{String(fmt.Sprint(key.Interface())).text, FromGo(value.Interface())})
		}
		return Object(members...)
	}
	return String(fmt.Sprint(v))
}

func numberOrString(text string) Value {
	if v, err := ParseJSON([]byte(text)); err == nil && v.kind == KindNumber {
		return v
	}
	return String(text)
}
