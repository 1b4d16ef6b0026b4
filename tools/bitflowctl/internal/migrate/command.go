// Package migrate is `bitflowctl migrate`. It rewrites manifests that were written for the original
// Bitflow operator, for K8ssandra or for Oracle's NDB Operator, and lists what it cannot decide.
package migrate

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/tools/bitflowctl/internal/manifest"
)

type options struct {
	paths   []string
	inPlace bool
	release string
}

// Command returns `migrate`.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "migrate -f PATH [-f PATH…]",
		Short: "Rewrite manifests that were written for the original operator, K8ssandra or NDB Operator",
		Long: `Rewrite the variables, labels and settings that the original Bitflow operator named differently,
and print the manifests. All else stays as it is written.

The Helm values of k8ssandra 1.x, cass-operator's CassandraDatacenters and k8ssandra-operator's
K8ssandraClusters become K8ssandraClusters for Bitflow. An NdbCluster of Oracle's NDB Operator
becomes an Ndb.

Standard error lists each change, and what is left for you to do. If any input cannot be read,
nothing is printed or written, and the exit code is 1.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return o.run(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "YAML or JSON file, folder, or - for standard input; repeatable")
	flags.BoolVarP(&o.inPlace, "in-place", "i", false, "rewrite the files instead of printing them")
	flags.StringVar(&o.release, "release", "", "`name` of the k8ssandra 1.x release whose values are given")
	return command
}

func (o *options) run(stdin io.Reader, stdout, stderr io.Writer) error {
	if len(o.paths) == 0 {
		return errors.New("-f is required: name a file, a folder, or - for standard input")
	}
	if o.inPlace && slices.Contains(o.paths, "-") {
		return errors.New("--in-place cannot rewrite standard input")
	}
	reader := &manifest.Reader{Stdin: stdin, Kindless: areChartValues}
	for _, path := range o.paths {
		reader.Read(path)
	}
	for _, problem := range reader.Problems {
		fmt.Fprintf(stderr, "%s: %s\n", problem.Place, problem.Message)
	}
	if len(reader.Problems) > 0 {
		return errors.New("nothing was migrated, as not all input could be read")
	}

	m := migration{release: o.release}
	var files []*manifest.File
	for _, object := range reader.Objects {
		if err := m.add(&object); err != nil {
			return err
		}
		files = append(files, object.File())
	}
	m.finish()

	var err error
	files = slices.Compact(files)
	switch {
	case o.inPlace && len(m.clusters) > 0:
		err = errors.New("--in-place would overwrite what a running database was made from: print the new manifests into a file of their own")
	case o.inPlace:
		err = replaceAll(files)
	default:
		err = printAll(stdout, files, m.clusters)
	}
	if err != nil {
		return err
	}
	for _, change := range m.changes {
		fmt.Fprintln(stderr, "changed:", change)
	}
	for _, todo := range m.todos {
		fmt.Fprintln(stderr, "to do:", todo)
	}
	fmt.Fprintf(stderr, "objects: %d, changes: %d, to do: %d\n", len(reader.Objects), len(m.changes), len(m.todos))
	return nil
}
