// Package rclone is a [deploy.Host] for anything that the rclone command reaches.
//
// It makes up for what rclone does by default that a live site cannot afford:
// creating a bucket that is missing, skipping a file for its size, and deleting
// a file that it failed to replace.
package rclone

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rsas-feed/rsas/lib/deploy"
	"github.com/rsas-feed/rsas/lib/diag"
	"github.com/rsas-feed/rsas/lib/site"
	"github.com/rsas-feed/rsas/lib/wire"
)

// Remote is a directory at an rclone remote. List must be called first.
type Remote struct {
	path string
	env  []string
	// backend is from "rclone backend features".
	backend struct {
		Root     string // the path within the remote, once aliases are resolved
		String   string // such as "webdav root 'news'" or "S3 bucket b path news"
		Features struct{ BucketBased bool }
	}
}

// New returns the remote at path, such as "s3:bucket/news".
func New(path string) *Remote { return &Remote{path: path} }

// String leaves out the parameters of a connection string, which may be secret.
func (r *Remote) String() string {
	if name, parameters, _ := strings.Cut(r.path, ","); strings.Contains(parameters, ":") {
		return name + ",…:" + r.backend.Root
	}
	return r.path
}

func (r *Remote) join(path string) string {
	if strings.HasSuffix(r.path, ":") || strings.HasSuffix(r.path, "/") {
		return r.path + path
	}
	return r.path + "/" + path
}

// open finds out what rclone is, and what the remote is.
func (r *Remote) open(ctx context.Context) error {
	if err := r.setEnvironment(ctx); err != nil {
		return err
	}
	version := make(chan error) // rclone is slow to start, so both questions are asked at once
	go func() { version <- r.checkVersion(ctx) }()
	features, err := r.run(ctx, nil, "backend", "features", "--", r.path)
	if err := cmp.Or(<-version, err); err != nil {
		return err
	}
	return json.Unmarshal(features, &r.backend)
}

// List implements [deploy.Host].
func (r *Remote) List(ctx context.Context) ([]deploy.Entry, error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	// The server's dates come with the listing. rclone's own cost a request each.
	out, err := r.run(ctx, nil, "lsjson", "--recursive", "--files-only", "--no-mimetype", "--use-server-modtime",
		"--copy-links", "--", r.join(wire.Dir))
	// Any other failure could hide a live site.
	if isNotFound(err) {
		out, err = []byte("[]"), nil
	}
	var entries []deploy.Entry
	if err == nil {
		err = json.Unmarshal(out, &entries)
	}
	if err == nil && len(entries) == 0 && r.backend.Features.BucketBased {
		err = r.checkBucket(ctx)
	}
	for i := range entries {
		entries[i].Path = wire.Dir + "/" + entries[i].Path
	}
	return entries, err
}

// checkBucket fails unless the path is in a bucket that exists.
func (r *Remote) checkBucket(ctx context.Context) error {
	bucket, prefix, _ := strings.Cut(strings.Trim(r.backend.Root, "/"), "/")
	if bucket == "" {
		return diag.Hint(errors.New("it names no bucket"), "add one, as in s3:my-bucket/news")
	}
	// A key may be allowed to list only its own prefix, so the bucket is tried last.
	for _, path := range []string{r.path, strings.TrimSuffix(strings.TrimRight(r.path, "/"), prefix)} {
		if _, err := r.run(ctx, nil, "lsf", "--", path); !isNotFound(err) {
			return err
		}
	}
	return diag.Hint(fmt.Errorf("the bucket %q does not exist", bucket),
		"check its name; to start a new bucket, make it with rclone mkdir, and allow the public to read it")
}

// Fetch implements [deploy.Host].
func (r *Remote) Fetch(ctx context.Context, paths []string, dir site.Dir) error {
	return r.runOn(ctx, paths, "copy", r.path, string(dir), "--no-check-dest")
}

// Send implements [deploy.Host].
func (r *Remote) Send(ctx context.Context, u deploy.Upload) error {
	// The caller tries again, once it has seen that nobody else is writing.
	flags := []string{"--ignore-times", "--retries=1", "--header-upload", "Cache-Control: " + u.CacheControl}
	if strings.HasPrefix(r.backend.String, "webdav ") && !u.New {
		return r.sendAndRename(ctx, u, flags)
	}
	if r.backend.Features.BucketBased {
		// rclone deletes an object that is not what it just sent, as after a
		// write by someone else. The caller reads the files back instead.
		flags = append(flags, "--ignore-size", "--ignore-checksum")
	}
	if strings.HasPrefix(r.backend.String, "S3 ") && u.Conditional {
		if u.New {
			flags = append(flags, "--header-upload", "If-None-Match: *")
		} else if u.Replaces != nil {
			flags = append(flags, "--header-upload", fmt.Sprintf(`If-Match: "%x"`, md5.Sum(u.Replaces)))
		}
	}
	return r.runOn(ctx, u.Paths, "copy", string(u.From), r.path, flags...)
}

// sendAndRename replaces files on WebDAV, where a PUT is written in place and
// rclone follows one that failed with a DELETE.
func (r *Remote) sendAndRename(ctx context.Context, u deploy.Upload, flags []string) error {
	temporary := r.join("rsas-upload-" + strings.ToLower(rand.Text()))
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		_, _ = r.run(ctx, nil, "purge", "--retries=1", "--", temporary) // what is left does no harm
	}()
	if err := r.runOn(ctx, u.Paths, "copy", string(u.From), temporary, flags...); err != nil {
		return err
	}
	if err := r.runOn(ctx, u.Paths, "check", string(u.From), temporary, "--download"); err != nil {
		return fmt.Errorf("the file does not read back as it was sent: %w", err)
	}
	if err := u.Recheck(); err != nil {
		return err
	}
	// Unless told not to look, rclone deletes the target first. And it must not
	// repeat a MOVE whose answer was lost: a server may remove the target before
	// it finds that the source is gone.
	return r.runOn(ctx, u.Paths, "move", temporary, r.path, "--no-check-dest", "--retries=1", "--low-level-retries=1")
}
