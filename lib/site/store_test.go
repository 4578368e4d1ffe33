package site_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/sitetest"
)

func TestOnlyARegularFileIsOpened(t *testing.T) {
	if f, err := site.Dir(t.TempDir()).Open(".", 1); err == nil {
		_ = f.Close()
		t.Error("a directory was opened; a named pipe would hang the reader")
	}
}

func TestExcludeLooksAtBothEndsOfALink(t *testing.T) {
	t.Chdir(t.TempDir())
	sitetest.WriteFiles(t, ".", map[string]string{"public/inside": "", "public-keys/outside": ""})
	for link, target := range map[string]string{"inward": "public/inside", "public/outward": "../public-keys/outside"} {
		if err := os.Symlink(filepath.FromSlash(target), link); err != nil {
			t.Skip(err)
		}
	}
	for path, served := range map[string]bool{
		"public/inside": true, "public/not/yet": true, "inward": true, "public/outward": true,
		"public-keys/outside": false,
	} {
		if err := site.Dir("public").Exclude("key", path); (err != nil) != served {
			t.Errorf("%s: %v", path, err)
		}
	}
}
