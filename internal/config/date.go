package config

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

var dateLayouts = []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02 15:04:05Z07:00", "2006-01-02Z07:00"}

// dateIn checks a date. One in ISO 8601 stays as it was written, and IBM BPM's becomes RFC 3339.
func dateIn(text string) (string, bool) {
	match := javaDate.FindStringSubmatch(text)
	if match == nil {
		return text, isISODate(text)
	}
	offset, known := zoneOffset(match[3])
	at, err := time.ParseInLocation("2006/1/2 15:04:05", match[1], time.FixedZone("", int(offset.Seconds())))
	// Java's S is a count of milliseconds, not a fraction: .5 is 5 ms.
	milliseconds, _ := strconv.Atoi(match[2])
	return at.Add(time.Duration(milliseconds) * time.Millisecond).Format(time.RFC3339Nano), known && err == nil
}

func isISODate(text string) bool {
	for _, layout := range dateLayouts {
		if _, err := time.Parse(layout, text); err == nil {
			return true
		}
	}
	return false
}

var (
	// javaDate matches yyyy/MM/dd HH:mm:ss.S z.
	javaDate    = regexp.MustCompile(`^(\d{4}/\d\d?/\d\d? \d\d?:\d\d:\d\d)(?:\.(\d{1,3}))? +(\S+)$`)
	numericZone = regexp.MustCompile(`^(?:GMT|UTC)?([-+])([01]?\d)(?::?([0-5]\d))?$`)
)

// zoneHours has the names that Java writes in a US locale. Go would read one that it doesn't know
// as UTC. IST is left out, as India, Israel and Ireland all use it.
var zoneHours = map[string]float64{
	"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MET": 1, "MEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "PKT": 5, "ICT": 7, "WIB": 7, "HKT": 8, "SGT": 8, "MYT": 8, "PHT": 8, "JST": 9, "KST": 9,
	"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"BRT": -3, "BRST": -2, "ART": -3, "COT": -5, "PET": -5, "NST": -3.5, "NDT": -2.5, "AST": -4, "ADT": -3,
	"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}

func zoneOffset(zone string) (time.Duration, bool) {
	zone = strings.ToUpper(zone)
	if match := numericZone.FindStringSubmatch(zone); match != nil {
		offset, err := time.ParseDuration(match[1] + match[2] + "h0" + match[3] + "m")
		return offset, err == nil
	}
	hours, known := zoneHours[zone]
	return time.Duration(hours * float64(time.Hour)), known
}

// unknownZone returns the zone of a date in IBM BPM's form, if that is what keeps it from being read.
func unknownZone(text string) string {
	match := javaDate.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return ""
	}
	if _, known := zoneOffset(match[3]); known {
		return ""
	}
	return match[3]
}
