package programs

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"bitflow.com/bitflow/tools/download"
)

// download installs from the official release archive.
func (f finder) download(ctx context.Context, scratch, bin string) error {
	if f.sha512 == "" {
		return fmt.Errorf("no release download is known for %s", runtime.GOARCH)
	}
	archive, err := os.Create(filepath.Join(scratch, "release.tar.gz"))
	if err != nil {
		return err
	}
	defer archive.Close()

	f.progress("Downloading " + f.releaseURL)
	hash := sha512.New()
	if err := download.Fetch(ctx, f.releaseURL, io.MultiWriter(archive, hash), f.progress); err != nil {
		return fmt.Errorf("download %s: %w", f.releaseURL, err)
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != f.sha512 {
		return fmt.Errorf("download %s: its SHA-512 checksum is %s, not %s", f.releaseURL, sum, f.sha512)
	}

	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := f.unpack(ctx, archive, bin); err != nil {
		return fmt.Errorf("unpack %s: %w", f.releaseURL, err)
	}
	return nil
}

func (f finder) unpack(ctx context.Context, archive io.Reader, bin string) error {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for ctx.Err() == nil {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range f.names {
			if header.Name != "kubernetes/server/bin/"+name {
				continue
			}
			if err := writeProgram(filepath.Join(bin, name), files); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
