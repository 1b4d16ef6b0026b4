// Command chartgen copies the CRDs and the catalog into the chart, and writes the kustomize base and the OLM bundle
// from what Helm renders. Run it at the top of the checkout.
package main

import (
	"context"
	"errors"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"

	"bitflow.com/bitflow/deploy"
	"bitflow.com/bitflow/tools/catalog"
)

const chartDir = "charts/bitflow"

// A tree is the whole content of a folder, by path.
type tree map[string][]byte

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if _, err := os.Stat(chartDir); err != nil {
		return errors.New("run this at the top of the checkout")
	}
	crds, err := readCRDs(".")
	if err != nil {
		return err
	}
	err = errors.Join(crds.replace(chartDir+"/files/crds"), followCatalog())
	if err != nil {
		return err
	}
	base, err := kustomizeBase(ctx, crds)
	if err != nil {
		return err
	}
	// OLM has no switches, and the bundle has to own every CRD in it.
	standard, err := render(ctx, turnOn(catalog.All.Where(func(s catalog.Service) bool { return s.Standard }).Switches()...)...)
	if err != nil {
		return err
	}
	bundle, err := olmBundle("bitflow", standard, crds)
	failures := []error{err, bundle.replace("deploy/olm")}
	for _, database := range catalog.All.Databases().Switches() {
		failures = append(failures, packageDatabase(ctx, database, base))
	}
	return errors.Join(append(failures, base.replace("deploy/kustomize"))...)
}

// packageDatabase makes a base and a bundle that share no object with the others, and so can be installed alone or beside them.
func packageDatabase(ctx context.Context, name string, base tree) error {
	crds, err := readCRDs(name)
	if err != nil {
		return err
	}
	// Before the chart is rendered, as it makes the users' roles from these.
	err = crds.replace(chartDir + "/files/crds/" + name)
	if err != nil {
		return err
	}
	objects, err := render(ctx, append(turnOn(name), "analysis.enabled=false", "collector.enabled=false", "hooks.cleanup=false")...)
	if err != nil {
		return err
	}
	own, baseErr := baseOf(objects, crds)
	base.add(name, own)
	bundle, err := olmBundle("bitflow-"+name, objects, crds)
	return errors.Join(baseErr, err, bundle.replace("deploy/olm-"+name))
}

func readCRDs(folder string) (tree, error) {
	files, err := fs.Glob(deploy.CRDs, path.Join("crds", folder, "*.yaml"))
	if err != nil {
		return nil, err
	}
	crds := tree{}
	for _, file := range files {
		crds[path.Base(file)], err = deploy.CRDs.ReadFile(file)
		if err != nil {
			return nil, err
		}
	}
	return crds, nil
}

func (t tree) add(dir string, files tree) {
	for name, content := range files {
		t[path.Join(dir, name)] = content
	}
}

// replace empties the folder first, so that no file outlives what it was made from.
func (t tree) replace(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, content := range t {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
