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
	// shortestKey is the length from which a part of a URL that has a digit is taken for a key.
	shortestKey = 20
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

func (s *Secrets) addCredential(text string) { s.credentials = remember(s.credentials, text) }

// place matches an address or a path, which answers hold as ordinary data.
var place = regexp.MustCompile(`://|^[/.~]|^sqlite:|^[a-z0-9.-]+(\.[a-z]{2,6}|\.\d+|:\d+)$|^localhost$`)

// describing matches the name of a variable that says who or where, which answers hold as ordinary data too.
var describing = regexp.MustCompile(`(?i)(^|_)(env|environment|stage|region|zone|tenant|account|org|organi[sz]ation|company|project|` +
	`user|username|email|name|host|domain|version|queue|topic|bucket|schema|database|db|client_id|(tenant|account|org|project|user)_id)$`)

// addVariable adds a value from the environment. One with a describing name is a credential only where it is used as one.
func (s *Secrets) addVariable(name, text string) {
	if describing.MatchString(name) && !IsCredential(name) && !place.MatchString(text) {
		s.settings = remember(s.settings, text)
	} else {
		s.addSetting(text)
	}
}

// addSetting adds a value from the environment or a file. Nothing says which of those are
// credentials, so all count as one but places. Of a URL, so do the long parts of its path
// and query.
func (s *Secrets) addSetting(text string) {
	s.settings = remember(s.settings, text)
	if !place.MatchString(text) {
		s.addCredential(text)
	} else if address, err := url.Parse(text); err == nil && address.Host != "" {
		parts := strings.Split(address.Path, "/")
		for _, values := range address.Query() {
			parts = append(parts, values...)
		}
		for _, part := range parts {
			if len(part) >= shortestKey && strings.ContainsAny(part, "0123456789") {
				s.addCredential(part)
			}
		}
	}
}

// addLogin adds a password, and the form that it has in a Basic header.
func (s *Secrets) addLogin(user, password string) {
	s.addCredential(password)
	s.addCredential(base64.StdEncoding.EncodeToString([]byte(user + ":" + password)))
}

// addURL adds the credentials in an address.
func (s *Secrets) addURL(address *url.URL) {
	if login := address.User; login != nil {
		password, _ := login.Password()
		s.addLogin(login.Username(), password)
		if password == "" && strings.HasPrefix(address.Scheme, "http") {
			s.addCredential(login.Username()) // some services take an API key as the user
		}
	}
	for name, values := range address.Query() {
		if IsCredential(name) {
			s.addCredential(values[0])
		}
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
