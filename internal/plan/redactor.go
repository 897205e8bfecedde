package plan

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "(sensitive)"

// Masking every "1" or "true" would hide much and protect nothing: the gaps
// would spell the secret. So a secret is looked for only from shortestSecret
// bytes on, and as part of a longer word only from shortestFragment on.
const (
	shortestSecret   = 4
	shortestFragment = 8
)

// Redactor masks known secrets in text: as they are, escaped for JSON or a URL,
// in base64, or line by line. It passes over secrets under four bytes, and
// "true", "false" and "null"; one under eight bytes is masked only where no
// letter or digit adjoins it.
//
// It is safe for concurrent use. A nil Redactor masks nothing. The time that it
// takes does not grow with the number of secrets.
type Redactor struct {
	mu    sync.RWMutex
	forms map[string]struct{}
	// lengths gives the lengths of the forms that start with four given bytes,
	// in ascending order. starts is a filter in front of it.
	lengths map[string][]int
	starts  [1 << 10]uint64
}

// NewRedactor returns a Redactor for secrets.
func NewRedactor(secrets ...string) *Redactor {
	r := &Redactor{}
	r.Add(secrets...)
	return r
}

// Add makes more secrets known. On a nil Redactor it does nothing.
func (r *Redactor) Add(secrets ...string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if trimmed := strings.TrimSpace(secret); len(trimmed) >= shortestSecret && !isKeyword(trimmed) {
			for _, form := range formsOf(secret) {
				r.addForm(form)
			}
		}
	}
}

func isKeyword(text string) bool { return text == "true" || text == "false" || text == "null" }

func (r *Redactor) addForm(form string) {
	if r.forms == nil {
		r.forms, r.lengths = map[string]struct{}{}, map[string][]int{}
	}
	r.forms[form] = struct{}{}
	start := form[:shortestSecret]
	if i, found := slices.BinarySearch(r.lengths[start], len(form)); !found {
		r.lengths[start] = slices.Insert(r.lengths[start], i, len(form))
	}
	word, bit := filterSlot(start)
	r.starts[word] |= bit
}

func filterSlot(text string) (word uint32, bit uint64) {
	hash := (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24) * 0x9e3779b1 >> 16
	return hash >> 6, 1 << (hash & 63)
}

// formsOf lists the ways in which a secret may be written, each at least
// shortestSecret long.
func formsOf(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	forms := append(escapedForms(trimmed), url.QueryEscape(trimmed), url.PathEscape(trimmed), base64.StdEncoding.EncodeToString([]byte(secret)))
	// Inside a longer text, a secret's base64 depends on where it starts, and its
	// first and last characters on its neighbours.
	for shift := range 3 {
		shifted := append(make([]byte, shift, shift+len(trimmed)), trimmed...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			if core := encoding.EncodeToString(shifted)[(shift*8+5)/6 : len(shifted)*8/6]; len(core) >= shortestFragment {
				forms = append(forms, core)
			}
		}
	}
	if strings.Contains(trimmed, "\n") {
		for line := range strings.Lines(trimmed) {
			if line = strings.TrimSpace(line); len(line) >= shortestFragment && !strings.HasPrefix(line, "-----") {
				forms = append(forms, escapedForms(line)...)
			}
		}
	}
	return forms
}

func escapedForms(text string) []string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) }) {
		return []string{text}
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	once, _ := json.Marshal(text) // A string always marshals.
	twice, _ := json.Marshal(inner(string(once)))
	return []string{text, inner(string(once)), inner(string(twice)), inner(strconv.Quote(text)), inner(strconv.QuoteToASCII(text))}
}

// String returns text with Mask in place of each secret.
func (r *Redactor) String(text string) string {
	if r == nil || len(text) < shortestSecret {
		return text
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(r.forms) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for i := 0; i+shortestSecret <= len(text); i++ {
		if word, bit := filterSlot(text[i:]); r.starts[word]&bit == 0 {
			continue
		}
		// Secrets that overlap share one mask.
		if end := r.longestAt(text, i); end > done {
			if i >= done {
				out.WriteString(text[done:i])
				out.WriteString(Mask)
			}
			done = end
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// longestAt returns where the longest secret that starts at i ends, or 0.
func (r *Redactor) longestAt(text string, i int) int {
	for _, length := range slices.Backward(r.lengths[text[i:i+shortestSecret]]) {
		end := i + length
		if end > len(text) {
			continue
		}
		if _, found := r.forms[text[i:end]]; found && (length >= shortestFragment || standsAlone(text, i, end)) {
			return end
		}
	}
	return 0
}

func standsAlone(text string, start, end int) bool {
	afterEscape := start >= 2 && text[start-2] == '\\'
	return (start == 0 || afterEscape || !isAlphanumeric(text[start-1])) && (end == len(text) || !isAlphanumeric(text[end]))
}

// Bytes is String for bytes.
func (r *Redactor) Bytes(text []byte) []byte {
	if r == nil || len(text) == 0 {
		return text
	}
	return []byte(r.String(string(text)))
}

// Format keeps the secrets out of anything printed with package fmt.
func (r *Redactor) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(redactor)") }

// Redactor returns a new Redactor with every secret that the plan knows of.
func (p *Plan) Redactor() *Redactor {
	r := NewRedactor()
	if p == nil {
		return r
	}
	if p.secrets == nil {
		r.learnPlan(p)
		return r
	}
	p.secrets.mu.RLock()
	defer p.secrets.mu.RUnlock()
	for form := range p.secrets.forms {
		r.addForm(form)
	}
	return r
}
