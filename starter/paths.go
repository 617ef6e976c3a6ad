package starter

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/origin/registry"
	"github.com/waybill-etl/waybill/internal/store"
)

// resolveLocation makes a path absolute, and takes the credentials out of a URL. They stay in this process's memory.
func (a *app) resolveLocation(text string) (string, error) {
	if !origin.IsRemote(text) {
		return filepath.Abs(text)
	}
	location, credentials, err := origin.SplitCredentials(text)
	if err != nil {
		return "", exitError{exitUsage, err}
	}
	address := origin.ParseAddress(location)
	if credentials == (origin.Credentials{}) {
		return location, nil
	}
	if previous := address.GetCredentials(); previous != (origin.Credentials{}) && previous != credentials {
		return "", newUsageError("%s is given twice with different passwords or queries, which are no part of a file's name; load them in separate runs", location)
	}
	address.SetCredentials(credentials)
	part, variables := "password", address.FormatVariable("WAYBILL_SFTP_PASSWORD")
	if credentials.Query != "" {
		part, variables = "query", address.FormatVariable("WAYBILL_HTTPS_QUERY")
	} else if address.Scheme == "https" {
		variables = address.FormatVariable("WAYBILL_HTTPS_USER") + " and " + address.FormatVariable("WAYBILL_HTTPS_PASSWORD")
	}
	a.otherWorkerError = newUsageError("the %s of %s is never stored, so it cannot reach a worker in another process; leave it out of the URL, and set %s for the worker", part, location, variables)
	return location, nil
}

// resolvePaths resolves each PATH. A local one that does not exist is an error, unless it is a glob.
func (a *app) resolvePaths(paths []string) ([]string, error) {
	paths = slices.Clone(paths)
	for i, path := range paths {
		var err error
		if !origin.IsRemote(path) && !origin.IsGlob(path) {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				return nil, newUsageError("%s does not exist", path)
			}
		}
		if paths[i], err = a.resolveLocation(path); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// resolveOutput resolves the value of --out.
func (a *app) resolveOutput(directory string) (string, error) {
	location, err := a.resolveLocation(directory)
	if err == nil && origin.IsRemote(location) && !strings.HasPrefix(location, "s3://") {
		return "", newUsageError("--out takes a directory or an s3:// URL, which %s is not", location)
	}
	return location, err
}

// resolveArchive sets job.Archive, after checking that each PATH whose files can be moved has one destination in its origin.
func (a *app) resolveArchive(job *store.Job, destinations []string) error {
	if len(destinations) == 0 {
		return nil
	}
	for _, table := range job.Spec.Tables {
		if table.Postgres == nil && (delivery.Rules{Mode: table.Mode}).Replaces() {
			return newUsageError("--archive cannot be used with the table %s, which holds only the files given and so would lose the rows of archived ones; "+
				"give it a key or mode: append", table.Name)
		}
	}
	for _, text := range destinations {
		destination, err := a.resolveLocation(text)
		isInOrigin := func(location string) bool { return origin.IsSameOrigin(location, destination) }
		switch {
		case err != nil:
			return err
		case text == "", !registry.CanMove(destination):
			return newUsageError("--archive takes a directory, or an s3:// or sftp:// URL")
		case !slices.ContainsFunc(job.Paths, isInOrigin):
			return newUsageError("--archive moves files within their origin, but no PATH has the bucket, account or machine of %s", destination)
		case slices.ContainsFunc(job.Archive, isInOrigin):
			return newUsageError("--archive is given twice for the origin of %s", destination)
		}
		for _, path := range job.Paths {
			if origin.Contains(destination, origin.GetBase(path)) {
				return newUsageError("--archive %s contains the input %s; name a directory beside or below it", destination, path)
			}
		}
		job.Archive = append(job.Archive, destination)
	}
	for _, path := range job.Paths {
		if registry.CanMove(path) && !slices.ContainsFunc(job.Archive, func(destination string) bool { return origin.IsSameOrigin(destination, path) }) {
			return newUsageError("--archive moves files within their origin, and has no destination for %s; repeat the flag for each origin", path)
		}
	}
	return nil
}
