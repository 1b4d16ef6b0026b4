package workflows

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

// environments has each by its names in --env, and by the extensions of its files.
var environments = map[string]serverless.Environment{
	"golang": serverless.Golang, "go": serverless.Golang, ".go": serverless.Golang,
	"python": serverless.Python, ".py": serverless.Python,
	"javascript": serverless.JavaScript, "js": serverless.JavaScript,
	".js": serverless.JavaScript, ".mjs": serverless.JavaScript, ".cjs": serverless.JavaScript,
}

func environmentOf(path string) serverless.Environment {
	return environments[strings.ToLower(filepath.Ext(path))]
}

// definition is the flags that say what a function is.
type definition struct{ env, code, cpu, memory string }

func addDefinition(command *cobra.Command) *definition {
	d, flags := &definition{}, command.Flags()
	flags.StringVar(&d.env, "env", "", "the `language`: golang, python or javascript; by default that of the file's extension")
	flags.StringVar(&d.code, "code", "", "the `file` with the handler, or - for standard input")
	flags.StringVar(&d.cpu, "cpu", "", "the CPU to request, a `quantity` such as 100m")
	flags.StringVar(&d.memory, "memory", "", "the most memory for one process, a `quantity` such as 128Mi")
	return d
}

// apply sets the fields that the flags give, and returns the code if they name any.
func (d *definition) apply(spec *serverless.FunctionSpec, stdin io.Reader) (code []byte, err error) {
	named, implied := environments[strings.ToLower(d.env)], environmentOf(d.code)
	switch {
	case d.env != "" && named == "":
		return nil, exit.Usage.Errorf("--env: %q is not golang, python or javascript", d.env)
	case named != "" && implied != "" && named != implied:
		return nil, exit.Usage.Errorf("--env says %s, but %s is named like a file of %s", named, d.code, implied)
	case named != "":
		spec.Environment = named
	case implied != "":
		spec.Environment = implied
	case spec.Environment == "":
		return nil, exit.Usage.Errorf("give --env with golang, python or javascript: the name %q does not tell which", d.code)
	}
	if err := setQuantity(&spec.Resource.CPU, "--cpu", d.cpu); err != nil {
		return nil, err
	}
	if err := setQuantity(&spec.Resource.Memory, "--memory", d.memory); err != nil {
		return nil, err
	}
	if d.memory != "" && spec.Resource.Memory.CmpInt64(1<<20) < 0 {
		return nil, exit.Usage.Errorf("--memory: %q is less than 1 MiB, in which no function loads; write mebibytes as in 256Mi", d.memory)
	}
	if d.code == "" {
		return nil, nil
	}
	return readCode(d.code, stdin)
}

func setQuantity(field **resource.Quantity, flag, text string) error {
	if text == "" {
		return nil
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Sign() <= 0 {
		return exit.Usage.Errorf("%s: %q is not a quantity above zero, such as 500m or 256Mi", flag, text)
	}
	*field = &quantity
	return nil
}

func readCode(path string, input io.Reader) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, exit.Usage.Errorf("%w", err)
		}
		defer file.Close()
		input = file
	}
	code, err := io.ReadAll(io.LimitReader(input, codestore.MaxBytes+1))
	if err != nil {
		return nil, exit.Usage.Errorf("%w", err)
	}
	if len(code) > codestore.MaxBytes {
		return nil, fmt.Errorf("%s: the code is too large: the limit is %d KiB", path, codestore.MaxBytes>>10)
	}
	if err := codestore.Check(code); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return code, nil
}
