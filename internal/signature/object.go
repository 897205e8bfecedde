package signature

import (
	"bytes"
	"strings"
)

const (
	sshArmor = "-----BEGIN SSH SIGNATURE-----"
	pgpArmor = "-----BEGIN PGP SIGNATURE-----"
)

// signed is a Git object, taken apart as gitformat-signature(5) describes.
type signed struct {
	payload, signature []byte
	// maker is the address of its committer or tagger.
	maker string
}

func splitCommit(id string, raw []byte) signed {
	const sha1Length = 40
	ours := "gpgsig "
	if len(id) > sha1Length {
		ours = "gpgsig-sha256 "
	}
	s := signed{maker: address(header(raw, "committer"))}
	var field []byte
	inHeaders := true
	for line := range bytes.Lines(raw) {
		if inHeaders = inHeaders && line[0] != '\n'; line[0] != ' ' {
			field = line
		}
		switch {
		case inHeaders && bytes.HasPrefix(field, []byte(ours)):
			_, value, _ := bytes.Cut(line, []byte(" "))
			s.signature = append(s.signature, value...)
		case !inHeaders || !bytes.HasPrefix(field, []byte("gpgsig")):
			s.payload = append(s.payload, line...)
		}
	}
	return s
}

// splitTag takes the last signature, since a message may quote one.
func splitTag(raw []byte) signed {
	start := max(bytes.LastIndex(raw, []byte("\n"+sshArmor)), bytes.LastIndex(raw, []byte("\n"+pgpArmor))) + 1
	if start == 0 {
		start = len(raw)
	}
	return signed{payload: raw[:start], signature: raw[start:], maker: address(header(raw, "tagger"))}
}

func header(raw []byte, name string) string {
	headers, _, _ := strings.Cut(string(raw), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			return value
		}
	}
	return ""
}

func address(identity string) string {
	_, rest, _ := strings.Cut(identity, "<")
	email, _, _ := strings.Cut(rest, ">")
	return strings.ToLower(email)
}
