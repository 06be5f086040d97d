package config

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	hidden = "[hidden]"
	// Shorter texts turn up by chance: hiding them would garble messages, and change data.
	shortestHidden     = 4
	shortestCredential = 8
	// shortestKey is the length from which a run of letters and digits is taken for a key.
	shortestKey = 16
)

// Secrets knows the texts that must stay out of jobs, logs and answers.
type Secrets struct {
	settings    []secret // whatever came from the environment or a file
	credentials []secret // tokens and passwords, wherever they came from
}

// Hide removes every secret from a message.
func (s *Secrets) Hide(message string) string {
	return hide(hide(message, s.settings, shortestHidden), s.credentials, shortestHidden)
}

// HideCredentials removes tokens and passwords from data, such as a response that echoes them.
func (s *Secrets) HideCredentials(data string) string {
	return hide(data, s.credentials, shortestCredential)
}

// With returns secrets that also hide a token which was fetched while the hub runs.
func (s *Secrets) With(token string) *Secrets {
	return &Secrets{settings: s.settings, credentials: remember(slices.Clone(s.credentials), token)}
}

// hideIn removes secrets from a config's problems, as many quote the value that is at fault. A short
// password that is written out, such as "test", is more likely to be there as a name.
func (s *Secrets) hideIn(problems Problems) Problems {
	for i, p := range problems {
		problems[i].Message = s.HideCredentials(hide(p.Message, s.settings, shortestHidden))
	}
	return problems
}

func hide(text string, secrets []secret, shortest int) string {
	for _, s := range secrets {
		if len(s.text) >= shortest {
			text = s.hide(text)
		}
	}
	return text
}

// remember adds a secret. Longer ones go first, as they may hold shorter.
func remember(secrets []secret, text string) []secret {
	if slices.ContainsFunc(secrets, func(s secret) bool { return s.text == text }) {
		return secrets
	}
	secrets = append(secrets, newSecret(text))
	slices.SortStableFunc(secrets, func(a, b secret) int { return cmp.Compare(len(b.text), len(a.text)) })
	return secrets
}

// AddCredential adds a token or a password.
func (s *Secrets) AddCredential(text string) { s.credentials = remember(s.credentials, text) }

// addSetting adds a value from the environment or a file. Where it is used says whether it is a credential.
func (s *Secrets) addSetting(text string) { s.settings = remember(s.settings, text) }

var (
	// proving and describing match the names of places for what proves who one is, and for what only says so.
	proving    = regexp.MustCompile(`(?i)token|auth|session|passw|(^|[-_])(pass|pwd|key)$|^code$`)
	describing = regexp.MustCompile(`(?i)(^|[-_])(env|environment|stage|region|zone|tenant|account|org|organi[sz]ation|company|project|shop|store|` +
		`client|user|username|email|name|host|domain|version|queue|topic|bucket|schema|database|db)([-_]?id)?$`)
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9+/]+`)
)

// AddUse adds the credentials in what a connector sends under a name: a header, a parameter, or a
// command's variable or option. If the name doesn't tell, a setting that looks like a key is one.
func (s *Secrets) AddUse(name, text string) {
	if address, err := url.Parse(text); err == nil && address.Host != "" && !IsCredential(name) {
		s.AddURL(address)
		return
	}
	proves := IsCredential(name) || proving.MatchString(name) && !describing.MatchString(name) || strings.HasPrefix(text, "Bearer ")
	if proves {
		s.AddCredential(text[strings.LastIndexByte(text, ' ')+1:]) // past a scheme such as Bearer
	}
	for _, setting := range s.settings {
		part := setting.text
		if strings.Contains(part, text) || strings.Contains(part, url.QueryEscape(text)) {
			part = text // as a segment is of a URL
		}
		if strings.Contains(text, part) && (proves || !describing.MatchString(name) && looksLikeKey(part)) {
			s.AddCredential(part)
		}
	}
}

func looksLikeKey(text string) bool {
	return slices.ContainsFunc(alphanumeric.FindAllString(text, -1), func(run string) bool {
		return len(run) >= shortestKey && run[0] != '/' && strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	})
}

// AddLogin adds a password, and the form that it has in a Basic header.
func (s *Secrets) AddLogin(user, password string) {
	s.AddCredential(password)
	s.AddCredential(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
}

// AddURL adds the credentials in an address.
func (s *Secrets) AddURL(address *url.URL) {
	if login := address.User; login != nil {
		password, _ := login.Password()
		s.AddLogin(login.Username(), password)
		if password == "" && strings.HasPrefix(address.Scheme, "http") {
			s.AddCredential(login.Username()) // some services take an API key as the user
		}
	}
	for name, values := range address.Query() {
		s.AddUse(name, values[0])
	}
	for segment := range strings.SplitSeq(address.Path, "/") {
		s.AddUse("", segment)
	}
}

var credentialWords = []string{
	"authorization", "cookie", "secret", "password", "signature", "hmac", "credential",
	"apikey", "api-key", "access-key", "subscription-key", "functions-key", "jwt",
}

// IsCredential reports whether a header or setting with this name holds a credential.
func IsCredential(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	for _, word := range credentialWords {
		if strings.Contains(name, word) {
			return true
		}
	}
	if strings.HasSuffix(name, "token") {
		// These say where a list goes on, and users need them.
		return !slices.ContainsFunc([]string{"page", "next", "continuation"}, func(word string) bool { return strings.Contains(name, word) })
	}
	return name == "key" || name == "sig" || strings.HasSuffix(name, "auth") || strings.HasSuffix(name, "auth-key") || strings.HasSuffix(name, "hook-key")
}
