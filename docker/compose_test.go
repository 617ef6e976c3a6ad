// Package docker_test checks the container files as far as that goes without a Docker engine.
package docker_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/waybill-etl/waybill/internal/testenv"
)

var required = map[string]string{
	"POSTGRES_PASSWORD": "given-postgres",
	"TEMPORAL_PASSWORD": "given-temporal",
	"WAYBILL_PASSWORD":  "given-waybill",
}

type service struct {
	Build         struct{ Context, Dockerfile string }
	ContainerName string `json:"container_name"`
	User          string
	Environment   map[string]string
	Ports         []struct {
		HostIP    string `json:"host_ip"`
		Published string
	}
	Volumes []struct{ Type, Source string }
}

// config resolves the compose file with those variables alone, whatever a .env beside it holds.
func config(t *testing.T, variables map[string]string) ([]byte, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "docker-compose"),
		"--file", "compose.yaml", "--env-file", os.DevNull, "config", "--format", "json")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(string(exit.Stderr))
	}
	return out, err
}

func services(t *testing.T) map[string]service {
	t.Helper()
	out, err := config(t, required)
	if err != nil {
		t.Fatal(err)
	}
	var project struct{ Services map[string]service }
	if err := json.Unmarshal(out, &project); err != nil {
		t.Fatal(err)
	}
	return project.Services
}

func TestNoPasswordHasADefault(t *testing.T) {
	for name := range required {
		others := maps.Clone(required)
		delete(others, name)
		if _, err := config(t, others); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
	secret := regexp.MustCompile(`PASSWORD|PWD`)
	for name, service := range services(t) {
		for variable, value := range service.Environment {
			if secret.MatchString(variable) != strings.HasPrefix(value, "given-") {
				t.Errorf("%s has %s=%s", name, variable, value)
			}
		}
	}
}

func TestPortsAreOnLoopbackAndMountedFilesExist(t *testing.T) {
	all := services(t)
	for _, name := range []string{"postgres", "temporal", "ui", "worker"} {
		if len(all[name].Ports) == 0 {
			t.Errorf("%s has no port", name)
		}
	}
	for name, service := range all {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes %+v", name, port)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestWorkersNeedNoDirectoryOfTheHost(t *testing.T) {
	for _, volume := range services(t)["worker"].Volumes {
		if volume.Type == "bind" {
			t.Errorf("a worker mounts %s", volume.Source)
		}
	}
	variables := maps.Clone(required)
	variables["WAYBILL_KEYS"], variables["WAYBILL_DATA"] = t.TempDir(), t.TempDir()
	out, err := config(t, variables)
	if err != nil || !strings.Contains(string(out), variables["WAYBILL_KEYS"]) || !strings.Contains(string(out), variables["WAYBILL_DATA"]) {
		t.Errorf("the directories that are given are not mounted: %v\n%s", err, out)
	}
}

func TestWorkersScaleAndAreNotRoot(t *testing.T) {
	worker := services(t)["worker"]
	for _, port := range worker.Ports {
		if port.Published != "" {
			t.Errorf("only one worker can have port %s", port.Published)
		}
	}
	if worker.ContainerName != "" {
		t.Errorf("only one worker can be named %s", worker.ContainerName)
	}
	dockerfile, err := os.ReadFile(filepath.Join(worker.Build.Context, worker.Build.Dockerfile))
	if err != nil {
		t.Fatal(err)
	}
	users := regexp.MustCompile(`(?m)^USER (.+)$`).FindAllStringSubmatch(string(dockerfile), -1)
	if len(users) != 1 || users[0][1] != worker.User || !regexp.MustCompile(`^[1-9]\d*:`).MatchString(worker.User) {
		t.Errorf("the image has %q, and the service runs as %q", users, worker.User)
	}
}
