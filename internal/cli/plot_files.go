package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"simrun/internal/report/figure"
)

// figureFormat returns the format that a file's ending stands for, or "".
func figureFormat(path string) string {
	if format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); slices.Contains(figure.Formats, format) {
		return format
	}
	return ""
}

// saveFile replaces a file whole or not at all, and makes its folder if need be.
func saveFile(path string, data []byte) error {
	const mode = 0o666
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, mode) // a link, a pipe or a device stays what it is
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	err := os.WriteFile(partial, data, mode)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // it may never have been made
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return nil
}
