package calendar

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEveryZoneIsFoundInAnyLetterCase(t *testing.T) {
	zones, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skipf("this Go installation has no list of zones: %v", err)
	}
	defer zones.Close()
	for _, file := range zones.File {
		if !strings.Contains(file.Name, "/") && file.Name != "UTC" {
			continue
		}
		for _, typed := range []string{file.Name, strings.ToLower(file.Name), " " + strings.ToUpper(file.Name) + " "} {
			var z Zone
			if err := z.UnmarshalText([]byte(typed)); err != nil || z.Location().String() != file.Name {
				t.Errorf("%q: got %q, %v", typed, z, err)
			}
		}
	}
}

func TestZoneRefusals(t *testing.T) {
	wantRefusals(t, map[string][]string{
		"one place's time zone: use a name such as Europe/Berlin": {"CET", "cest", "EST", "IST", "PST", "GMT", "Local", "localtime", "EST5EDT", "UTC+2"},
		"unknown time zone": {"Berlin", "Europe", "Europe/Berlim", "Europe//Berlin", "./Europe/Berlin", "+02:00"},
	}, func(text string) error { return new(Zone).UnmarshalText([]byte(text)) })
}

func TestLocation(t *testing.T) {
	if got := Zone("").Location(); got != time.UTC {
		t.Errorf("the empty zone is %s", got)
	}
	if Zone("Europe/Berlin").Location() != berlin {
		t.Error("a zone was loaded twice")
	}
}

func TestFormat(t *testing.T) {
	for want, got := range map[string]string{
		"Sat 9 Jan 2027 02:00 Europe/Berlin (01:00 UTC)":          Format(at("2027-01-09T01:00Z"), berlin),
		"Sat 9 Jan 2027 02:00 UTC":                                Format(at("2027-01-09T03:00+01:00"), time.UTC),
		"Fri 8 Jan 2027 20:00:05 America/New_York (01:00:05 UTC)": Format(at("2027-01-09T01:00:05Z"), newYork),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
