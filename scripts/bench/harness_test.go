//go:build bench

package bench

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rsas-feed/rsas/lib/sitetest"
)

// programs are what this executable does when it is run by another name, with a site as its argument.
var programs = map[string]func(site string) error{"rsas-recipe": recipe, "rsas-follow": follow}

func TestMain(m *testing.M) {
	program := programs[filepath.Base(os.Args[0])]
	if program == nil {
		os.Exit(m.Run())
	}
	if err := program(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// fresh starts a new publication.
const fresh = "rm -rf cache public k1.key; rsas-sign --new-key k1.key > k1.pub; " +
	"rsas-pack --init --site public --key k1.key"

var tools = []string{"fetch", "mint", "sign", "pack", "verify"}

// scaled multiplies a workload's size by $BENCH_SIZE, which is for trying the benchmark out.
func scaled(n int) int {
	factor, _ := strconv.ParseFloat(os.Getenv("BENCH_SIZE"), 64)
	return max(int(float64(n)*cmp.Or(factor, 1)), 2)
}

type bench struct {
	*testing.T
	dir string
}

// newBench works in $BENCH_DIR, and leaves its files there, if that is set.
func newBench(t *testing.T) *bench {
	b := &bench{t, t.TempDir()}
	if keep := os.Getenv("BENCH_DIR"); keep != "" {
		b.dir = filepath.Join(keep, t.Name())
		sitetest.Check(t, cmp.Or(os.RemoveAll(b.dir), os.MkdirAll(b.dir, 0o777)))
	}
	self, err := os.Executable()
	sitetest.Check(t, err)
	for name := range programs {
		b.sh(fmt.Sprintf("mkdir -p programs; ln -s %q programs/%s", self, name))
	}
	b.sh("rsas-sign --new-key k1.key > k1.pub")
	return b
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, text string) {
	sitetest.WriteFiles(b, b.dir, map[string]string{name: text})
}

func (b *bench) sh(script string) string {
	b.Helper()
	bin, _ := filepath.Abs("../../bin")
	cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "PATH="+bin+":"+b.path("programs")+":"+os.Getenv("PATH")+":/usr/sbin",
		"RSAS_CACHE="+b.path("cache"), "HOME="+b.dir)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", script, err, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func (b *bench) want(script string, n int) {
	b.Helper()
	if got := b.sh(script); got != strconv.Itoa(n) {
		b.Fatalf("%s: got %s, want %d", script, got, n)
	}
}

func (b *bench) number(script string) float64 {
	b.Helper()
	n, err := strconv.ParseFloat(b.sh(script), 64)
	sitetest.Check(b, err)
	return n
}

// job is a command to time, and another to run before it each time.
type job struct{ prepare, run string }

// race runs the jobs in turn, several rounds over, and returns each one's median in seconds.
func (b *bench) race(rounds int, jobs ...job) []float64 {
	b.Helper()
	times := make([][]float64, len(jobs))
	for range rounds {
		for i, j := range jobs {
			b.sh(j.prepare + "\nsync")
			start := time.Now()
			b.sh(j.run)
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	medians := make([]float64, len(jobs))
	for i := range jobs {
		slices.Sort(times[i])
		medians[i] = times[i][rounds/2]
	}
	return medians
}

// growth times something at a usual size and at ten times that, for one row.
func growth(name string, measure func(times int) string) {
	usual := measure(1)
	row(name, "1×: %s; 10×: %s", usual, measure(10))
}

// watch prefixes a tool's command so that peak can tell its memory afterwards.
func watch(command string) string {
	return "/usr/bin/time -q -f %M -o peak." + strings.Fields(command)[0] + " " + command
}

func (b *bench) peak(tools ...string) string {
	var parts []string
	for _, tool := range tools {
		parts = append(parts, fmt.Sprintf("%s %.0f MB", tool, b.number("cat peak.rsas-"+tool)*1024/1e6))
	}
	return strings.Join(parts, ", ")
}

// stages runs a job of rsas-publish once more, and returns each tool's CPU time and peak memory.
// The script prefers the tools beside it, so a copy is put among wrappers that measure them.
func (b *bench) stages(j job) string {
	for _, tool := range tools {
		const wrapper = "#!/bin/sh\nexec /usr/bin/time -qa -f '%%U %%S %%M' -o %q %q \"$@\"\n"
		b.write("measured/rsas-"+tool, fmt.Sprintf(wrapper, b.path("usage."+tool), b.sh("command -v rsas-"+tool)))
	}
	b.sh(j.prepare + `
		cp "$(command -v rsas-publish)" measured; chmod +x measured/*; rm -f usage.*; sync; measured/` + j.run)
	var parts []string
	for _, tool := range tools {
		parts = append(parts, tool+" "+b.sh(`touch usage.`+tool+`; awk '{cpu += $1 + $2; if ($3 > kb) kb = $3}
			END {printf "%.2f s, %.0f MB", cpu, kb * 1024 / 1e6}' usage.`+tool))
	}
	return "CPU and memory: " + strings.Join(parts, "; ")
}

// pipeline appends the items on its standard input to the site.
var pipeline = watch("rsas-mint --site public") + " | " + watch("rsas-sign --key k1.key") + " | " +
	watch("rsas-pack --key k1.key --site public")

func row(name, format string, args ...any) {
	fmt.Printf("| %s | %s |\n", name, fmt.Sprintf(format, args...))
}

func host(n int) string { return fmt.Sprintf("127.0.%d.%d", 1+n/250, 1+n%250) }

// nginx serves the bench's directory on some loopback addresses, and returns the port.
func (b *bench) nginx(hosts int) int {
	l, err := net.Listen("tcp", host(0)+":0")
	sitetest.Check(b, err)
	port := l.Addr().(*net.TCPAddr).Port
	sitetest.Check(b, l.Close())
	var listen strings.Builder
	for n := range hosts {
		fmt.Fprintf(&listen, "listen %s:%d;\n", host(n), port)
	}
	conf := fmt.Sprintf("nginx-%d.conf", port)
	b.write(conf, fmt.Sprintf(`user %s; pid nginx-%d.pid; error_log nginx.log;
		events { worker_connections 4096; }
		http {
			access_log access.log combined buffer=64k flush=100ms; sendfile on; gzip_static on;
			server { %s root %s; default_type application/xml; }
		}`, b.sh("id -un"), port, listen.String(), b.dir))
	nginx := `nginx -p "$PWD" -e nginx.log -c ` + conf
	b.sh(nginx)
	b.Cleanup(func() { b.sh(nginx + " -s stop") })
	return port
}
