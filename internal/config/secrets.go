package config

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/undercover/undercover/internal/value"
)

const (
	hidden = "[hidden]"
	// Shorter texts turn up by chance: hiding them would garble messages, and change data.
	shortestHidden     = 4
	shortestCredential = 8
)

// Secrets knows the texts that must stay out of jobs, logs and answers.
type Secrets struct {
	settings    []string // whatever came from the environment or a file
	credentials []string // tokens and passwords, wherever they came from
}

// Hide removes every secret from a message.
func (s *Secrets) Hide(message string) string {
	return replaceAll(replaceAll(message, s.settings), s.credentials)
}

// HideCredentials removes tokens and passwords from data, such as a response that echoes them.
func (s *Secrets) HideCredentials(data string) string {
	for _, secret := range s.credentials {
		if len(secret) >= shortestCredential {
			data = strings.ReplaceAll(data, secret, hidden)
		}
	}
	return data
}

// With returns secrets that also hide a token which was fetched while the hub runs.
func (s *Secrets) With(token string) *Secrets {
	return &Secrets{settings: s.settings, credentials: remember(slices.Clone(s.credentials), token)}
}

func replaceAll(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, hidden)
	}
	return text
}

// remember adds a secret in the forms that it travels in. Longer ones go first, as they may hold shorter.
func remember(secrets []string, secret string) []string {
	quoted := value.JSON(secret)
	for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1])} {
		if len(form) >= shortestHidden && !slices.Contains(secrets, form) {
			secrets = append(secrets, form)
		}
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

func (s *Secrets) addCredential(secret string) { s.credentials = remember(s.credentials, secret) }

// place matches an address or a path, which answers hold as ordinary data.
var place = regexp.MustCompile(`://|^[/.~]|^sqlite:|^[a-z0-9.-]+(\.[a-z]{2,6}|\.\d+|:\d+)$|^localhost$`)

// addSetting adds a value from the environment or a file. Nothing says which of those are
// credentials, so all count as one but places. Of a URL, so do the long parts of its path.
func (s *Secrets) addSetting(text string) {
	s.settings = remember(s.settings, text)
	if !place.MatchString(text) {
		s.addCredential(text)
	} else if address, err := url.Parse(text); err == nil && address.Host != "" {
		for segment := range strings.SplitSeq(address.Path, "/") {
			if len(segment) >= 20 && strings.ContainsAny(segment, "0123456789") {
				s.addCredential(segment)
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
	if password, ok := address.User.Password(); ok {
		s.addLogin(address.User.Username(), password)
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
