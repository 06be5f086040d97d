package job

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A job in a workflow of its own has that workflow's id:
//
//	orders-270102-153400-mfrggzdfmztwq     without a key: the agent, the time, and chance
//	orders-A-1042-nbswy3dpeb3w64tmmqqho    with one: the agent, the key, and a hash that makes it exact
//
// A job that began in a shared workflow has that workflow's id, then ~ and its index. If it
// leaves, its own workflow takes the job's whole id.
const memberMark = "~"

var (
	lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
	unsafeInID  = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// NewID makes an id for a job or a shared workflow that has no key.
func NewID(name string, now time.Time) string {
	var chance [8]byte
	_, _ = rand.Read(chance[:])
	return name + now.UTC().Format("-060102-150405-") + lowerBase32.EncodeToString(chance[:])
}

// KeyedID makes the id that every event with this name, scope and key gets. The scope is the
// caller, or whatever else keeps one sender's keys apart from another's.
func KeyedID(name, scope, key string) string {
	return name + "-" + readable(key) + "-" + Digest(name, scope, key)
}

func readable(text string) string {
	return strings.Trim(unsafeInID.ReplaceAllString(text[:min(len(text), 48)], "-"), "-")
}

// Digest stands for a list of texts in an id, with 120 bits of their hash.
func Digest(texts ...string) string {
	hash := sha256.New()
	for _, text := range texts {
		hash.Write([]byte(strconv.Itoa(len(text)) + ":" + text))
	}
	return lowerBase32.EncodeToString(hash.Sum(nil)[:15])
}

// Lane stands for an order_by value in a queue, which never sees data. No value gives no lane.
func Lane(order string) string {
	if order == "" {
		return ""
	}
	return Digest(order)[:16]
}

// MemberID is the id of a job in a shared workflow.
func MemberID(workflow string, index int) string { return workflow + memberMark + strconv.Itoa(index) }

// IsMember reports whether the job began in a shared workflow.
func IsMember(id string) bool { return strings.Contains(id, memberMark) }

// Home is the id of the workflow that the job began in.
func Home(id string) string {
	home, _, _ := strings.Cut(id, memberMark)
	return home
}

// Workflows lists the workflows that may hold a job. The first that exists does.
func Workflows(id string) []string {
	if IsMember(id) {
		return []string{id, Home(id)}
	}
	return []string{id}
}

func memberIndex(id string) int {
	_, suffix, _ := strings.Cut(id, memberMark)
	index, _ := strconv.ParseUint(suffix, 10, 16)
	return int(index)
}
