package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// condaInstallers returns an installer for each conda client on PATH, fastest first.
func (f finder) condaInstallers() []installer {
	var installers []installer
	for _, client := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(client); err != nil {
			continue
		}
		installers = append(installers, func(ctx context.Context, scratch, bin string) error {
			if err := f.installWithConda(ctx, client, scratch, bin); err != nil {
				return fmt.Errorf("%s: %w", client, err)
			}
			return nil
		})
	}
	return installers
}

func (f finder) installWithConda(ctx context.Context, client, scratch, bin string) error {
	log, err := host.OpenLog(filepath.Join(scratch, "log"))
	if err != nil {
		return err
	}
	defer log.Close()

	f.progress("Fetching it from conda-forge with " + client)
	env := filepath.Join(scratch, "env")
	cmd := exec.Command(client, "create", "--yes", "--quiet", "--prefix", env, "--override-channels", "--channel", "conda-forge")
	cmd.Args = append(cmd.Args, f.condaPackages...)
	cmd.Stdout, cmd.Stderr = log, log
	group, err := host.Start(cmd)
	if err != nil {
		return err
	}
	if code := f.await(ctx, client, group); code != 0 {
		return fmt.Errorf("exit code %d: %s", code, host.LastLines(log.Name()))
	}

	if f.needsLibraries {
		return f.keepEnvironment(env, bin)
	}
	for _, name := range f.names {
		if err := copyProgram(filepath.Join(env, "bin", name), filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// keepEnvironment relies on the programs finding their libraries relative to their own files.
func (f finder) keepEnvironment(env, bin string) error {
	for _, name := range f.names {
		if err := os.Symlink(filepath.Join("env", "bin", name), filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return os.Rename(env, filepath.Join(bin, "env"))
}

// await returns the client's exit code, and gives signs of life until then.
func (f finder) await(ctx context.Context, client string, group *host.Group) int {
	for {
		select {
		case <-group.Done():
			return group.Wait()
		case <-ctx.Done():
			group.Stop(time.Second)
		case <-time.After(10 * time.Second):
			f.progress(client + " is still at work")
		}
	}
}

func copyProgram(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeProgram(to, file)
}
